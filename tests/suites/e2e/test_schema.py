"""docs/schema.md is the reference for every relation and column, and filters use the storage well."""

import re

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
