"""The lint of the source's layers finds each kind of fault, and the manual's paths lead somewhere."""

import re

import pytest

from tests import ROOT
from tests.tools.layers import faults
from tests.tools.runners.process import output_of

SOUND = {"upper/a.c": '#include "lower/b.h"\nint a(void) { return b(); }', "upper/a.h": "int a(void);",
         "lower/b.c": "int c(void); int b(void) { return c(); }", "lower/b.h": "int b(void);",
         "lower/c.c": "int c(void) { return 0; }"}


@pytest.mark.parametrize("changed, expected", [
    ({}, None),
    ({"lower/b.h": '#include "upper/a.h"\nint b(void);'}, "lower/b includes upper/a.h, which stands above it"),
    ({"lower/c.c": "int a(void); int c(void) { return a(); }"}, "lower/c needs a, which stands above it"),
    ({"lower/c.c": "int b(void); int c(void) { return b(); }"}, "a circle: .*lower/c needs b"),
    ({"lower/c.h": '#include "lower/b.h"'}, "a circle: .*lower/c includes lower/b.h"),
    ({"other/d.h": ""}, "differ in the folders other")])
def test_the_lint_of_layers(tmp_path, changed, expected):
    for name, text in {**SOUND, **changed}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    for path in tmp_path.glob("*/*.c"):
        output_of("cc", "-c", "-I", tmp_path, path, "-o", path.with_suffix(".o"))
    table = tmp_path / "architecture.md"
    table.write_text("| `upper/` | |\n| `lower/` | |\n")
    found = faults(tmp_path, tmp_path, table)
    assert [bool(re.search(expected, fault)) for fault in found] == ([True] if expected else []), found


@pytest.mark.parametrize("page", ["architecture.md", "limits.md"])
def test_the_files_and_constants_that_a_page_names_exist(page):
    named = re.findall(r"`(\w+/[\w./-]*)`(?:: `(\w+)`)?", (ROOT / "docs" / page).read_text())
    assert len(named) > 15
    for name, constant in named:
        path = ROOT / "src" / name if (ROOT / "src" / name).exists() else ROOT / name
        assert path.exists() and (not constant or constant in path.read_text()), name
