"""Includes go one way, as the table in docs/architecture.md says."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def allowed_folders():
    """A folder may include itself, those that its row names, and whatever they may."""
    allowed = {}
    table = re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    for folders, cell in table:
        words = re.findall(r"\w+", cell)
        named = set(allowed) - set(words) if "all" in words else words  # "all but" names the exceptions
        below = set().union(*(allowed[name] for name in named))
        allowed.update({folder: below | {folder} for folder in re.findall(r"\w+", folders)})
    return allowed


def test_includes_go_one_way():
    allowed = allowed_folders()
    includes = [(path, name) for path in ROOT.glob("src/*/*.[ch]")
                for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M)]
    assert {path.parent.name for path, _ in includes} == set(allowed)
    assert [(path, name) for path, name in includes if name.split("/")[0] not in allowed[path.parent.name]] == []
