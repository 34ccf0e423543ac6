"""Random selections and arguments, and randomly damaged databases.  FUZZ_ROUNDS makes a longer run."""

import os
import random
from datetime import datetime, timedelta
from pathlib import Path

import numpy
import pandas
import pytest

import pt2db
from tests.suites.e2e.test_queries import QUERIES
from .support import rows_of

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 30))
ODD_VALUES = [0, 1, -1, 1 << 63, 1 << 70, 0.5, float("nan"), float("inf"), "", " ", "-", "--help", "main", "\0",
              "é\udcff", "a=b\n", True, [], [1, 2], (None, None), (5, "x"), b"1", numpy.int8(3), pandas.NA, pandas.NaT,
              Path("x"), timedelta(-1), datetime(2025, 1, 1), "x" * 200_000]


@pytest.fixture
def chance(pytestconfig):
    return random.Random(pytestconfig.getoption("seed"))


def test_selections_have_the_rows_that_sql_gives(both, chance):
    db, plain = both("kernel-switch")
    times, tids = plain.column("SELECT time FROM samples WHERE id > 0"), plain.column("SELECT tid FROM threads")[1:]
    for _ in range(ROUNDS):
        relation, time = chance.choice([("samples", "time"), ("calls", "call_time")])
        of_view = [column[0] for column in plain.execute(f"SELECT * FROM {relation}_view").description]
        columns = chance.sample([name for name in of_view if name != "ip"], 3)
        start, stop = sorted(chance.choice(times) + chance.randint(-1, 1) for _ in range(2))
        chosen = chance.sample(tids, chance.randint(1, 3))
        batches = getattr(db, relation)(columns, time=(start, stop), tid=chosen, batch_size=chance.randint(20, 300))
        assert rows_of(pandas.concat(batches)) == plain.rows(f"""
            SELECT {", ".join(columns)} FROM {relation}_view
            WHERE {time} BETWEEN ? AND ? AND tid IN ({", ".join(map(str, chosen))}) ORDER BY id""", start, stop)


def answers_or_says_why(attempt):
    try:
        attempt()
    except pt2db.Error as error:
        assert str(error)


def test_odd_values_are_taken_or_refused(both, chance):
    db, _ = both("demo", "--survey=1us")
    for _ in range(ROUNDS):
        query, value = getattr(db, chance.choice(QUERIES).stem.replace("-", "_")), chance.choice(ODD_VALUES)
        name = chance.choice([*query.__signature__.parameters, "absent"][1:])
        answers_or_says_why(lambda: query(**{name: value}))
        answers_or_says_why(lambda: db.sql("SELECT :a", a=value))
        answers_or_says_why(lambda: db.calls(**{chance.choice(["columns", "time", "tid"]): value}))
        answers_or_says_why(lambda: db.flamegraph(**{chance.choice(["call", "time", "tid", "by"]): value}))
        answers_or_says_why(lambda: db.zoom(**{chance.choice(["call", "time", "until"]): value}))


def test_a_damaged_database_is_read_or_refused(both, opened, chance):
    whole = both("demo", "--time=0%-2%", "--no-source")[0].path.read_bytes()
    used = [at for at, byte in enumerate(whole) if byte and not 32 <= byte < 127]   # not the text of the schema
    for _ in range(ROUNDS):
        damaged = bytearray(whole)
        for at in chance.sample(used, chance.choice([1, 3, 10])):
            damaged[at] = chance.randrange(256)
        Path("damaged.db").write_bytes(damaged)
        for method in ("calls", "samples", "functions", "__repr__"):
            answers_or_says_why(lambda: getattr(opened("damaged.db"), method)())
