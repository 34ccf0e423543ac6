"""A database that a release wrote opens whole, stays as it is, and answers as it did."""

import json
import shlex
from contextlib import closing

import pytest

from tests.tools.pin.interface import select
from tests.tools.pin.pin import DATABASE, answers_of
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


def test_every_relation_reads_as_in_stock_sqlite(pt2db, pin, sample):
    with closing(open_database(sample / DATABASE)) as db:
        for relation, columns in pin.interface["relations"].items():
            sql = select(relation, columns)
            wanted = [dict(zip(columns, map(as_in_json, row))) for row in db.rows(sql)]
            got = json.loads(pt2db.output("query", sample / DATABASE, sql, "--format", "json"))
            assert first_lost(wanted, got) is None, relation


def was_cut_short(words, rows, answers):
    """Whether the release had more rows to give than its limit allowed."""
    unlimited = [*(word for word in words[:-2] if not word.startswith("limit=")), "limit=-1", "--format", "csv"]
    text = answers.get(shlex.join(unlimited))
    return text is not None and len(rows) < len(rows_of(unlimited, text))


def test_queries_and_exports_answer_as_they_did(pt2db, sample):
    answers = answers_of(sample)
    assert answers
    for line, text in answers.items():
        words = shlex.split(line)
        released, got = rows_of(words, text), rows_of(words, pt2db.output(*words, cwd=sample))
        assert first_lost(released, got) is None, line
        if was_cut_short(words, released, answers):
            assert len(got) == len(released), line
