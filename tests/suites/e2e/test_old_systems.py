"""What RHEL 9 has: SQLite 3.34, and demangle.h in another place.  slow/test_old_sqlite.py has the real library."""

import re
from pathlib import Path

from tests import ROOT
from tests.tools.runners.process import output_of
from . import stand_ins


def test_an_old_sqlite_says_which_queries_it_cannot_run(pt2db, cases):
    db, old = pt2db.convert(cases("thread-timeless")), stand_ins.environment_with(pt2db, sqlite="3.34.1")
    listing, manual = pt2db.output("query", db.path, env=old), (ROOT / "docs/queries.md").read_text()
    for version in "3.35", "3.39":
        marked = re.findall(rf"^([\w-]+) .*\(needs SQLite {version}\)$", listing, re.M)
        documented, = re.findall(rf"(?s)These need SQLite {version} or later:(.*?)\.", manual)
        assert marked == re.findall(r"`(.*?)`", documented) != []
    result = pt2db.run("query", db.path, "annotate", "function=main", env=old)
    assert result.returncode == 1 and "needs SQLite 3.35 or later" in result.stderr
    assert pt2db.output("query", db.path, "functions", env=old) == pt2db.output("query", db.path, "functions")
    assert "needs SQLite" not in pt2db.output("query", db.path, env=stand_ins.environment_with(pt2db, sqlite="3.39.0"))


def test_demangle_h_may_lie_among_the_other_headers(tmp_path):
    usual = Path("/usr/include")
    headers = {path.name: path for path in [*usual.iterdir(), *(usual / "libiberty").iterdir()]}
    for name in headers.keys() - {"libiberty"}:
        (tmp_path / name).symlink_to(headers[name])
    folders = [output_of("cc", "-print-file-name=include").strip(), tmp_path,
               tmp_path / output_of("cc", "-print-multiarch").strip()]
    used = output_of("cc", "-D_GNU_SOURCE", "-Werror=implicit-function-declaration", "-fsyntax-only", "-MD", "-MF", "-",
                     "-nostdinc", *(f"-I{folder}" for folder in folders), "-Isrc", "src/image/demangle.c", cwd=ROOT)
    assert str(tmp_path / "demangle.h") in used
