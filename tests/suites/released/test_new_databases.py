"""Converting a release's recording again gives all that the release gave, and so does a zoom on its survey."""

import re
import shlex
from collections import Counter
from contextlib import closing

import pytest

from tests.generators.case import Case
from tests.tools.pin import interface
from tests.tools.pin.pin import DATABASE, MADE_IN, ZOOM, answers_of, zoom_words
from tests.tools.runners.program import open_database
from .corrections import CORRECTIONS

# Columns whose values may differ from a release's, and why.  corrections.py has those where only some rows may.
FREE_COLUMNS = {
    "errors": {"message", "cause", "remedy"},   # text for people
    "error_kinds": {"meaning", "remedy"},       # text for people
    "instructions": {"text"},                   # each version of Capstone has its own words
}
FREE_ROWS = {"meta": "key = 'pt2db_version' OR key GLOB 'zoomed_*_id'"}

# An added row moves the ids after it.  The views for reading tie rows together by name, so those ties are held.
ROW_ID = re.compile(r"id|(?!build_).*_id")
FIXED_IDS = {"branch_types"}

# Those to `calls` that no view has: a relation, its columns, and which of its rows.
LINKS = [("typical_calls", ["id"], "1"), ("resumed_calls", ["id", "continues_id", "first_id"], "1"),
         ("trace_gaps", ["call_id"], "1"), ("meta", ["value"], "key = 'zoomed_call_id'"),
         ("meta", ["value"], "key = 'zoomed_until_id'")]


@pytest.fixture
def db(pt2db, sample):
    if (sample / ZOOM).exists():
        return pt2db.convert_with(*zoom_words(sample), cwd=sample)
    return pt2db.convert(Case(sample))


def moved_to(samples, rows):
    """A survey stores full paths, and these samples are no longer where the release had them."""
    return [tuple(value.replace(str(MADE_IN), str(samples.resolve())) if isinstance(value, str) else value
                  for value in row) for row in rows]


def test_every_relation_and_column_is_there(pin, db):
    relations = interface.relations(db)
    assert [f"{name}.{column}" for name, columns in pin.interface["relations"].items()
            for column in columns if column not in relations.get(name, ())] == []
    assert db.value("PRAGMA application_id") == pin.interface["application_id"]
    assert db.value("PRAGMA user_version") >= pin.interface["user_version"]


def test_every_row_is_there(pin, samples, sample, db):
    preparation, corrected = CORRECTIONS.get(pin.version, ("", {}))
    with closing(open_database(sample / DATABASE)) as released:
        released.executescript(preparation)
        for name, columns in pin.interface["relations"].items():
            left = f"NOT ({FREE_ROWS.get(name, 0)})"
            for condition, free in *corrected.get(name, ()), ("1", set()):
                held = [column for column in columns if column not in free | FREE_COLUMNS.get(name, set())
                        and (name in FIXED_IDS or not ROW_ID.fullmatch(column))]
                sql = interface.select(name, held) if held else f"SELECT 1 FROM {name}"
                wanted = Counter(moved_to(samples, released.rows(f"{sql} WHERE {left} AND {condition}")))
                lost = wanted - Counter(db.rows(sql))
                assert [dict(zip(held, row)) for row in lost][:3] == [], f"{name} lacks {lost.total()} rows"
                left += f" AND NOT ({condition})"


def test_ids_lead_to_the_same_calls(pin, sample, db):
    """In the relations that tell little else."""
    with closing(open_database(sample / DATABASE)) as released:
        for name, columns, condition in LINKS:
            for column in columns if name in pin.interface["relations"] else ():
                sql = f"""SELECT tid, symbol, call_time, return_time FROM {name} AS link
                          CROSS JOIN calls_view AS c ON c.id = link.{column} WHERE {condition}"""
                assert Counter(released.rows(sql)) <= Counter(db.rows(sql)), (name, column)


def test_every_query_has_its_columns_in_their_order(pt2db, sample, db):
    """By the first question that each was asked, which has its defaults."""
    headings = {}
    for line, text in answers_of(sample).items():
        words = shlex.split(line)
        if words[-1] == "csv":
            headings.setdefault(words[2], (words[2:], text.partition("\n")[0].split(",")))
    assert headings
    for words, released in headings.values():
        got = pt2db.output("query", db.path, *words, cwd=sample).partition("\n")[0].split(",")
        assert [column for column in got if column in released] == released, words
