"""Every query and remark compiles within the limits of a stock build of the newest SQLite.

In 3.54, the limit on an expression's depth also holds for the SELECTs that come of expanding every reference to a
step of a WITH clause.  conda-forge builds with ten times the stock limit, which would hide that.
"""

import contextlib
import sqlite3
from collections import defaultdict

from tests import ROOT
from tests.suites.python.support import each_release, released_databases

STOCK_DEPTH = 1000
FILES = sorted((ROOT / "queries").rglob("*.sql"))


def refusals(db):
    """What SQLite says of each file that it cannot compile."""
    db.execute("ATTACH ? AS other", (str(db.path),))
    db.setlimit(sqlite3.SQLITE_LIMIT_EXPR_DEPTH, STOCK_DEPTH)
    shadowed = db.column("SELECT name FROM temp.sqlite_master")
    said = {}
    for path in FILES:
        sql = path.read_text()
        for name in shadowed:   # as src/report/shadows.c redirects them
            sql = sql.replace(f"main.{name}", f"temp.{name}").replace(f"other.{name}", f"temp.{name}")
        try:
            db.execute(f"EXPLAIN {sql}", defaultdict(lambda: None)).close()
        except sqlite3.Error as error:
            said[path.name] = str(error)
    return said


def test_queries_compile_on_a_new_database(program, cases):
    assert FILES and refusals(program.convert(cases("demo"))) == {}


@each_release
def test_queries_compile_on_a_released_database(pin, tmp_path):
    with contextlib.closing(released_databases(pin, tmp_path)) as databases:
        assert refusals(next(databases)) == {}
