"""A database that a release wrote opens whole, stays as it is, and answers as it did."""

import json
import shlex
from collections import defaultdict
from contextlib import closing

import pytest

from tests import ROOT
from tests.generators.case import Case
from tests.tools.pin.command_line import ask
from tests.tools.pin.interface import relations, select
from tests.tools.pin.pin import DATABASE, answers_of
from tests.tools.runners.process import output_of
from tests.tools.runners.program import open_database
from .answers import first_lost, rows_of


@pytest.fixture(autouse=True)
def nothing_is_written(samples):
    def contents():
        return {path: path.read_bytes() for path in samples.rglob("*") if path.is_file()}

    before = contents()
    yield
    assert [path for path, _ in before.items() ^ contents().items()] == []


def as_in_json(value):
    return value.hex() if isinstance(value, bytes) else pytest.approx(value) if isinstance(value, float) else value


def select_all(relations):
    """One statement for them all, as a process for each is slow.  A row begins with the name of its relation."""
    width = max(map(len, relations.values()))
    parts = [f"SELECT '{name}', *{', NULL' * (width - len(columns))} FROM ({select(name, columns)})"
             for name, columns in relations.items()]
    heading = ", ".join(f"NULL AS c{number}" for number in range(1 + width))
    return " UNION ALL ".join([f"SELECT {heading} WHERE 0", *parts])


def test_every_relation_reads_as_in_stock_sqlite(pt2db, pin, sample):
    released, got = pin.interface["relations"], defaultdict(list)
    for row in json.loads(pt2db.output("query", sample / DATABASE, select_all(released), "--format", "json")):
        relation, *values = row.values()
        got[relation].append(dict(zip(released[relation], values)))
    with closing(open_database(sample / DATABASE)) as db:
        for relation, columns in released.items():
            wanted = [dict(zip(columns, map(as_in_json, row))) for row in db.rows(select(relation, columns))]
            assert first_lost(wanted, got[relation]) is None, relation


def was_cut_short(words, rows, answers):
    """Whether the release had more rows to give than its limit allowed."""
    unlimited = [*(word for word in words[:-2] if not word.startswith("limit=")), "limit=-1", "--format", "csv"]
    text = answers.get(shlex.join(unlimited))
    return text is not None and len(rows) < len(rows_of(unlimited, text))


def test_queries_and_exports_answer_as_they_did(pt2db, sample):
    """Rows may be added, so an option that is ignored may lose none.  It shows as two answers that have become one."""
    answers, first_to_give = answers_of(sample), {}
    assert answers
    for line, text in answers.items():
        words = shlex.split(line)
        result = ask(pt2db, words, sample)
        assert result.returncode == 0, (line, result.stderr)
        released, got = rows_of(words, text), rows_of(words, result.stdout)
        assert first_lost(released, got) is None, line
        if was_cut_short(words, released, answers):
            assert len(got) == len(released), line
        other_line, other = first_to_give.setdefault((*words[:3], result.stdout), (line, released))
        assert released == other, f"`{line}` now answers as `{other_line}` does"


def test_the_shadows_give_every_relation_and_column_of_today(pt2db, pin, samples):
    """In pt2db, for an attached database, and in stock SQLite."""
    old, new = samples / "jit" / DATABASE, pt2db.convert(Case(samples / "jit"))
    attaching = "-- Parameters:\n--   other [database] attached\n"
    with closing(open_database(old)) as db:
        if (version := db.value("PRAGMA user_version")) < new.value("PRAGMA user_version"):
            db.executescript((ROOT / f"schema/shadows/format-{version}.sql").read_text())
        for relation, columns in relations(new).items():
            count, = db.rows(f"SELECT count(*) FROM ({select(relation, columns)})")[0]
            for path, other, schema in (old, new.path, "main"), (new.path, old, "other"):
                sql = f"{attaching}SELECT count(*) n FROM ({select(f'{schema}.{relation}', columns)})"
                assert pt2db.output("query", path, sql, f"other={other}", "--format=csv") == f"n\n{count}\n", relation


def test_a_reloaded_dump_is_told_its_own_format(pt2db, pin, samples):
    old, copy = samples / "jit" / DATABASE, pt2db.scratch / "reloaded.db"
    output_of("sqlite3", copy, input=output_of("sqlite3", old, ".dump").encode())
    remedy = pt2db.run("query", copy, "summary").stderr.rpartition(": ")[2]
    assert f"user_version = {pin.interface['user_version']};" in remedy
    output_of("sqlite3", copy, remedy)
    assert pt2db.output("query", copy, "call-tree") == pt2db.output("query", old, "call-tree")
