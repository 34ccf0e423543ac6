"""Here `pt2db` is the package, so the fixture of that name goes by `program`."""

import os
import warnings

import pytest

import pt2db as package


@pytest.fixture(autouse=True)
def program(pt2db, monkeypatch):
    """It is on PATH, and the test runs in its scratch folder, with temporary files in ./tmp."""
    monkeypatch.setenv("PATH", f"{pt2db.path.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(pt2db.home))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("tempfile.tempdir", str(pt2db.scratch / "tmp"))
    (pt2db.scratch / "tmp").mkdir()
    monkeypatch.chdir(pt2db.scratch)
    return pt2db


@pytest.fixture
def opened():
    """A function from a path to its Database.  It lets no warning pass but that of holes."""
    def open_quietly(path):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", package.HolesWarning)
            return package.open(path)

    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="pt2db")
        yield open_quietly


@pytest.fixture
def both(program, cases, opened):
    """A function from a case's name and options to the package's Database, and plain SQLite's on the same file."""
    def convert(name, *options):
        plain = program.convert(cases(name), *options)
        return opened(plain.path), plain
    return convert
