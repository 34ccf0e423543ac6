"""docs/dask_shards.py, on a cluster of two worker processes that listens on loopback only."""

import csv
import sys
from collections import Counter

import pytest
from distributed import LocalCluster

from tests import ROOT
from tests.suites.e2e.support import assert_same
from tests.tools.runners.process import run
from tests.tools.runners.program import environment

EXAMPLE = ROOT / "docs/dask_shards.py"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
                      scheduler_kwargs={"dashboard": False},
                      local_directory=str(tmp_path_factory.mktemp("workers"))) as started:
        yield started


def run_example(cluster, pt2db, case, sql, *options, recording="perf.data"):
    return run([sys.executable, EXAMPLE, "--pt2db", pt2db.path, "--shards", "5", *options, cluster.scheduler_address,
                case.folder / recording, sql, "--", "--symfs", case.folder / "symfs"],
               cwd=pt2db.scratch, env=environment(pt2db.home))


def rows_of(result):
    assert result.returncode == 0, result.stderr
    return list(csv.reader(result.stdout.splitlines()))[1:]


def test_shards_have_the_rows_of_the_whole(cluster, pt2db, cases):
    case = cases("cpu-wide")
    sql = "SELECT tid, time, cpu, ip_hex, to_ip_hex, symbol FROM samples_view WHERE event = 'branches' ORDER BY id"
    rows = rows_of(run_example(cluster, pt2db, case, sql))
    assert_same([list(map(str, row)) for row in pt2db.convert(case).rows(sql)], [row[:-1] for row in rows])
    assert len({row[-1] for row in rows}) > 1
    assert Counter(int(row[0]) for row in rows if "0" not in row[3:5]) == {
        tid: thread["branches"] for tid, thread in case.threads.items()}


def test_sums_are_those_of_the_whole(cluster, pt2db, cases):
    """Some shards have no row."""
    case = cases("needle")
    sql = """SELECT to_symbol, count(*) AS calls FROM samples_view
             WHERE branch_type_name = 'call' AND to_symbol IN ('handle_request', 'rehash') GROUP BY to_symbol"""
    sums = {name: int(count) for name, count in rows_of(run_example(cluster, pt2db, case, sql, "--sum-by=to_symbol"))}
    assert sums == dict(pt2db.convert(case).rows(sql)) == {"handle_request": 2000, "rehash": 1}


def test_failure_on_a_worker_is_told(cluster, pt2db, cases):
    result = run_example(cluster, pt2db, cases("needle"), "SELECT 1", recording="absent.data")
    assert result.returncode == 1 and "absent.data: No such file" in result.stderr and not result.stdout
