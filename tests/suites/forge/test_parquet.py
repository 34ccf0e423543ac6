"""to_parquet(), read back by DuckDB and held to SQLite."""

import os
import stat
from collections import Counter
from pathlib import Path

import duckdb
import pytest

import pt2db
from tests.suites.e2e.test_schema import documented
from tests.suites.python.support import each_release, released_databases

# The columns in which SQLite has numbers beside text.
MIXED = {"meta", "tracepoint_fields", "power_events_view", "pwrx_view", "context_switches_view"}
QUESTIONS = [
    """SELECT symbol, count(*), sum(elapsed_time), max(insn_count) FROM calls_view WHERE id > 0 AND flags = ''
       GROUP BY symbol ORDER BY symbol""",
    """SELECT t.tid, b.name, count(*), min(s.ip), max(s.time) FROM samples s JOIN threads t ON t.id = s.thread_id
       JOIN branch_types b ON b.id = s.branch_type GROUP BY 1, 2 ORDER BY 1, 2""",
    """SELECT p.symbol, c.symbol, count(*) FROM calls_view c JOIN calls_view p ON p.id = c.parent_id
       GROUP BY 1, 2 ORDER BY 1, 2""",
    """SELECT i.text, count(*) FROM calls c JOIN samples s ON s.id = c.call_id
       JOIN instructions i ON i.symbol_id = s.symbol_id AND i.sym_offset = s.sym_offset GROUP BY 1 ORDER BY 1""",
    "SELECT count(*), sum(suspended_time), sum(last_id - id) FROM logical_calls",
    "SELECT count(*) FROM transactions WHERE step = 'abort'"]


@pytest.fixture
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        yield connection


def load(duck, folder):
    for path in folder.iterdir():
        duck.execute(f"CREATE OR REPLACE VIEW {path.stem} AS FROM read_parquet('{path}')")


def as_text(value):
    return value.hex() if isinstance(value, bytes) else value if value is None else str(value)


def assert_same_relation(duck, plain, name):
    """Returns the types of its columns, and whether it has rows."""
    wanted, got = plain.execute(f"SELECT * FROM {name}"), duck.execute(f"FROM {name}")
    types = [(column[0], str(column[1])) for column in got.description]
    assert [column[0] for column in wanted.description] == [column for column, _ in types]
    rows = wanted.fetchall()
    if name in MIXED:
        rows = [tuple(as_text(value) if kind == "VARCHAR" else value for value, (_, kind) in zip(row, types))
                for row in rows]
    assert Counter(got.fetchall()) == Counter(rows), name
    return types, bool(rows)


@each_release
def test_every_relation_has_sqlites_rows(pin, opened, duck, tmp_path):
    types, filled = {}, set()
    for plain in released_databases(pin, tmp_path):
        folder = opened(plain.path).to_parquet(plain.path.with_name("parquet"))
        assert {path.name for path in folder.iterdir()} == {f"{name}.parquet" for name in documented()}
        load(duck, folder)
        for name in documented():
            found, has_rows = assert_same_relation(duck, plain, name)
            assert types.setdefault(name, found) == found
            filled |= {name} if has_rows else set()
    assert filled >= set(pin.interface["relations"])


@pytest.mark.parametrize("name", ["needle", "coroutines", "kernel-switch"])
def test_duckdb_answers_as_sqlite(both, duck, name, monkeypatch):
    """Small groups of rows, so that suspended calls cross from one into another."""
    monkeypatch.setattr("pt2db._parquet.ROWS_OF_A_GROUP", 100 if name == "coroutines" else 50000)
    db, plain = both(name)
    load(duck, db.to_parquet("out"))
    for sql in QUESTIONS:
        assert duck.execute(sql).fetchall() == plain.rows(sql) != []
    assert_same_relation(duck, plain, "logical_calls")


def test_files_appear_whole_and_replace_nothing_unasked(both, monkeypatch):
    db, _ = both("demo")
    db.to_parquet("out", ["calls", "symbols"])
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert sorted(path.name for path in before) == ["calls.parquet", "symbols.parquet"]
    for folder, relations, said in [("out", None, "out/calls.parquet: exists"), ("new", ["_calls"], "no relation"),
                                    ("absent/new", None, "No such file"), (db.path, None, "exists")]:
        with pytest.raises(pt2db.Error, match=said):
            db.to_parquet(folder, relations)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("pt2db._parquet.File.select", interrupt)
        for folder in ("out", "new"):
            with pytest.raises(KeyboardInterrupt):
                db.to_parquet(folder, force=True)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before and not Path("new").exists()
    assert len(list(db.to_parquet("out", force=True).iterdir())) == len(documented())


@pytest.mark.parametrize("mode, wanted", [(0o644, 0o644), (0o640, 0o600), (0o604, 0o600), (0o600, 0o600)])
def test_files_are_no_more_readable_than_the_database(both, mode, wanted):
    db, _ = both("demo")
    db.path.chmod(mode)
    earlier = os.umask(0o022)
    try:
        folder = db.to_parquet("caf\udce9", "symbols")
    finally:
        os.umask(earlier)
    assert stat.S_IMODE((folder / "symbols.parquet").stat().st_mode) == wanted
