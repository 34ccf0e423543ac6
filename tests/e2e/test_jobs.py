"""The number of jobs changes nothing."""

import pytest

from .support import assert_same

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"


def contents(db, table):
    rows = db.rows(f'SELECT * FROM "{table}"')
    return [row for row in rows if table != "meta" or str(db.path) not in str(row)]     # our command line


@pytest.mark.parametrize("name", """bts-threads cpu-wide cxx cyc fork-exec jit kernel-switch lost-aux missing-binary
    needle power snapshot-cpu thread-attach thread-timeless vm-guest-sideband""".split())
def test_every_table_is_the_same(pt2db, cases, name):
    one, *others = (pt2db.convert(cases(name), f"-j{jobs}") for jobs in (1, 2, 5))
    assert one.value("SELECT count(*) FROM samples") > 100
    for other in others:
        assert other.column(TABLES) == one.column(TABLES)
        for table in one.column(TABLES):
            assert_same(contents(one, table), contents(other, table), table)
