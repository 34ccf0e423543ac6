"""Against RHEL 9's SQLite it builds and writes the same rows, and each query answers the same or says what it needs."""

import re
import shutil

import pytest

from tests.suites.e2e.test_queries import QUERIES
from tests.suites.released.answers import read_csv
from tests.tools.pin.plan import parameter_values
from tests.tools.runners.process import output_of
from .test_portability import SECONDS, assert_same_rows, build_with


@pytest.mark.skipif(not shutil.which("micromamba"), reason="old versions of SQLite come from conda-forge")
def test_sqlite_3_34_and_the_remedy(pt2db, cases, tmp_path):
    old = tmp_path / "3.34"
    for prefix in old, tmp_path / "3.35", tmp_path / "3.39":
        output_of("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"sqlite={prefix.name}",
                  seconds=SECONDS)
    program = build_with(tmp_path, f"LDFLAGS=-Wl,--enable-new-dtags,-rpath,{old}/lib",
                         PKG_CONFIG_PATH=f"{old}/lib/pkgconfig")
    assert f"{old}/lib/libsqlite3" in output_of("ldd", program)
    assert_same_rows(pt2db, program, cases)

    db = pt2db.convert(cases("needle"))
    values = parameter_values(db, db.path) | {"from": "validate", "to": "insert"}
    marked = dict(re.findall(r"^([\w-]+) .*\(needs SQLite (.*)\)$", output_of(program, "query", db.path), re.M))
    for path in QUERIES:
        required = [f"{name}={values[name]}" for name in re.findall(r"(\w+) \[\w+, required]", path.read_text())]
        words = ["query", db.path, path.stem, *required, "--format=csv"]
        needed = marked.get(path.stem)
        remedy = ["env", f"LD_LIBRARY_PATH={tmp_path}/{needed}/lib"] if needed else []
        if remedy:
            with pytest.raises(RuntimeError, match=f"needs SQLite {needed} or later, and pt2db is running with 3.34"):
                output_of(program, *words)
        assert read_csv(output_of(*remedy, program, *words)) == read_csv(pt2db.output(*words)), path.stem
    for form in "folded", "perfetto":
        words = ["export", form, db.path, "-", "--call", values["call"]]
        assert output_of(program, *map(str, words)) == pt2db.output(*words)
