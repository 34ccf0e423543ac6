"""docs/schema.md is the reference for every relation and column, and filters use the storage well."""

import re
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest

from tests import ROOT

REFERENCE = ROOT / "docs/schema.md"


def documented():
    """Under a heading that names a relation, the columns are in backquotes in each table row's first cell.  A list item
    gives those of a view in one line."""
    text, relations = REFERENCE.read_text(), {}
    for name, body in re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", text, re.M | re.S):
        relations[name] = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|]*)\|", body, re.M)))
    for name, columns in re.findall(r"^- `(\w+_view)`: ([\w\s,]+)\.", text, re.M):
        relations[name] = re.findall(r"\w+", columns)
    return {name: sorted(columns) for name, columns in relations.items()}


def test_the_reference_has_every_relation_and_column(pt2db, cases):
    db = pt2db.convert(cases("power"))
    names = db.rows(r"""SELECT name FROM sqlite_master WHERE type IN ('table', 'view')
                        AND name NOT LIKE '\_%' ESCAPE '\' AND name NOT LIKE 'sqlite%'""")
    assert documented() == {name: sorted(row[1] for row in db.rows(f"PRAGMA table_info({name})")) for name, in names}


def test_the_reference_has_every_key_of_meta_and_kind_of_error(pt2db, cases):
    db, text = pt2db.convert(cases("cpu-wide"), "--shard", "1/2"), REFERENCE.read_text()
    words = db.rows("SELECT key FROM meta UNION SELECT kind FROM error_kinds")
    assert len(words) > 30 and [word for word, in words if f"`{word}`" not in text] == []


@pytest.mark.parametrize("query, big", [
    ("SELECT * FROM samples WHERE id = 5", "s"),
    ("SELECT * FROM samples WHERE time BETWEEN 5 AND 6", "s"),
    ("SELECT * FROM samples WHERE thread_id = 2", "s"),
    ("SELECT * FROM calls WHERE parent_id = 5", "[cp]"),
    ("SELECT * FROM calls WHERE parent_call_path_id = 5 AND thread_id = 1 AND comm_id = 1", "[cp]"),
    ("SELECT * FROM calls WHERE call_path_id = 5", "[cp]"),
    ("SELECT * FROM calls_view WHERE symbol = 'main'", "c"),
    ("SELECT * FROM instructions WHERE symbol_id = 5", "i")])
def test_a_filter_does_not_read_all_of_a_big_table(pt2db, cases, query, big):
    plan = [row[3] for row in pt2db.convert(cases("cpu-wide")).rows(f"EXPLAIN QUERY PLAN {query}")]
    assert any(re.match(f"SEARCH {big} ", step) for step in plan), plan
    assert not any(re.match(rf"SCAN {big}\b", step) or "AUTOMATIC" in step for step in plan), plan


@pytest.mark.parametrize("query", [
    "SELECT * FROM samples WHERE id > 777 AND cpu = 1 ORDER BY id LIMIT 10",
    "SELECT id, time FROM samples ORDER BY id DESC LIMIT 1",
    "SELECT * FROM samples_view ORDER BY id",
    "SELECT * FROM calls WHERE id > 777 ORDER BY id LIMIT 10",
    "SELECT * FROM calls_view WHERE id BETWEEN 5 AND 50 ORDER BY id"])
def test_rows_come_in_order_of_id_without_being_sorted(pt2db, cases, query):
    plan = [row[3] for row in pt2db.convert(cases("cpu-wide")).rows(f"EXPLAIN QUERY PLAN {query}")]
    assert not any("TEMP B-TREE" in step for step in plan), plan


@pytest.mark.parametrize("relation", ["samples", "samples_view", "calls", "calls_view", "errors"])
def test_rows_come_in_order_of_id_unasked_as_from_perfs_tables(pt2db, cases, relation):
    ids = [row[0] for row in pt2db.convert(cases("overflow")).rows(f"SELECT * FROM {relation} LIMIT 2000")]
    assert ids == list(range(ids[0], ids[0] + len(ids))) and ids[0] <= 1


def count_steps(db, sql):
    """Of SQLite's virtual machine, in hundreds."""
    steps = []
    db.set_progress_handler(lambda: steps.append(0), 100)
    assert db.rows(sql)
    db.set_progress_handler(None, 1)
    return len(steps)


@pytest.mark.parametrize("name", ["needle", "program-sort"])
def test_sql_as_people_first_write_it_reads_little(pt2db, cases, name):
    """One trace has cycles, and so a time for every few rows.  Each statement needs a small part of its table."""
    db = pt2db.convert(cases(name))
    moment = db.value("SELECT call_time FROM calls WHERE id = (SELECT value / 2 FROM meta WHERE key = 'call_count')")
    rare = "symbol = '%s'" % db.value("""SELECT name FROM function_totals JOIN symbols ON id = symbol_id
        WHERE calls BETWEEN 2 AND 20 AND branch_count BETWEEN 50 AND 500
          AND name GLOB '[a-z_]*' AND self_insn_count < insn_count
        ORDER BY id LIMIT 1""")
    window = f"BETWEEN {moment} AND {moment} + 100"
    whole = count_steps(db, "SELECT sum(return_time) FROM calls")
    for sql in [
            f"""SELECT c.symbol, count(*) FROM calls_view p JOIN calls_view c ON c.parent_id = p.id
                WHERE p.{rare} GROUP BY 1""",
            f"""SELECT p.symbol, count(*) FROM calls_view c JOIN calls_view p ON c.parent_id = p.id
                WHERE c.{rare} GROUP BY 1""",
            f"SELECT * FROM calls_view WHERE call_time {window}",
            f"SELECT * FROM calls_view WHERE call_time {window} ORDER BY id",
            f"SELECT * FROM calls_view WHERE call_time >= {moment} ORDER BY call_time LIMIT 20",
            f"SELECT * FROM samples_view WHERE time >= {moment} ORDER BY time LIMIT 20",
            "SELECT * FROM samples_view ORDER BY time DESC LIMIT 20",
            f"""SELECT s.ip, r.ip FROM calls_view c JOIN samples s ON s.id = c.call_id
                JOIN samples r ON r.id = c.return_id WHERE c.{rare}""",
            f"""SELECT i.file, i.line, count(*) FROM calls_view c JOIN samples s ON s.id = c.call_id
                JOIN instructions i ON i.symbol_id = s.symbol_id AND i.sym_offset = s.sym_offset
                WHERE c.{rare} GROUP BY 1, 2"""]:
        assert count_steps(db, sql) < whole / (1 if "instructions" in sql else 4), sql


@pytest.mark.parametrize("scale", [1, 200])
def test_no_ready_query_reads_all_samples_or_calls(pt2db, cases, scale):
    """The planner goes by sqlite_stat1, so a copy that claims more rows has a large database's plans."""
    with closing(sqlite3.connect(shutil.copy(pt2db.convert(cases("cpu-wide")).path, pt2db.scratch / "large.db"))) as db:
        db.executescript(f"""UPDATE sqlite_stat1 SET stat = (stat * {scale}) || substr(stat, instr(stat || ' ', ' '))
                             WHERE tbl IN ('_samples', '_runs', '_calls', '_call_runs');
                             ANALYZE sqlite_master; ATTACH '{pt2db.scratch}/large.db' AS other""")
        for path in (ROOT / "queries").rglob("*.sql"):
            steps = db.execute(f"EXPLAIN {path.read_text()}", defaultdict(lambda: None)).fetchall()
            large = {root for root, in db.execute("""SELECT rootpage FROM main.sqlite_master
                WHERE tbl_name IN ('_samples', '_runs', '_calls', '_call_runs')""")}
            cursors = {step[2] for step in steps if step[1] == "OpenRead" and step[3] in large}
            scans = [step for step, after in zip(steps, steps[1:])
                     if step[1] in ("Rewind", "Last") and step[2] in cursors
                     and not any(later[1] == "FilterAdd" for later in steps[after[0]:step[3]])]
            assert not scans, path.name


def test_query_points_to_the_form_that_is_fast(pt2db, cases):
    db = pt2db.convert(cases("needle"))
    slow, fast = (pt2db.run("query", db.path, f"SELECT {sql} WHERE c.id = 9") for sql in (
        "s.ip FROM calls c LEFT JOIN samples s ON s.id = c.call_id",
        "(SELECT ip FROM samples WHERE id = c.call_id) ip FROM calls c"))
    assert "(SELECT ip FROM samples WHERE id = c.call_id)" in slow.stderr
    assert (fast.stdout, fast.stderr) == (slow.stdout, "")
