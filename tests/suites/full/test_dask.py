"""pt2db.cluster and docs/dask_shards.py, on a cluster of two worker processes that listens on loopback only."""

import csv
import importlib.util
import os
import sys
from collections import Counter

import numpy
import pytest
from distributed import Client, LocalCluster

import pt2db as package
from tests import ROOT
from tests.suites.e2e.support import assert_same
from tests.suites.e2e.test_queries import ask
from tests.suites.python.support import rows_of as frame_rows
from tests.tools.runners.process import run
from tests.tools.runners.program import environment

EXAMPLE = ROOT / "docs/dask_shards.py"
COUNTS = ["instructions", "branches", "entries"]


def start_cluster(folder):
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
                        scheduler_kwargs={"dashboard": False}, local_directory=str(folder))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its workers lack the package, so it must be sent to them."""
    with start_cluster(tmp_path_factory.mktemp("workers")) as started, Client(started) as client:
        others = [path for path in sys.path if not path.endswith("src/python")]
        client.run(lambda: setattr(sys, "path", others))
        assert not any(client.run(importlib.util.find_spec, "pt2db").values())
        yield started
    assert package.__file__.endswith("src/python/pt2db/__init__.py")


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


def on_cluster(function, client, pt2db, case, *arguments, **options):
    """The paths are relative to a folder that the workers were not started in."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(case.folder)
        return function(client, case.input, *arguments, **{"program": pt2db.path, "args": case.args, **options})


@pytest.mark.filterwarnings("ignore::pt2db.HolesWarning")
@pytest.mark.parametrize("name", ["cpu-wide", "coroutines", "kernel-switch", "cpu-timeless", "overflow", "jit"])
def test_totals_of_shards_are_those_of_the_whole(client, pt2db, cases, name):
    whole = [tuple(vars(row).values()) for row in ask(pt2db, pt2db.convert(cases(name)), "totals", limit=-1)]
    assert frame_rows(on_cluster(package.cluster.totals, client, pt2db, cases(name))) == whole
    sums = on_cluster(package.cluster.totals, client, pt2db, cases(name), shards=numpy.int64(7))
    assert frame_rows(sums) == [(*row[:3], None, None, None, *row[6:]) for row in whole if any(row[:3])]
    assert sums.function.dtype == "category" and sums.entries.dtype == "int64" and len(sums) > 10


def test_a_fleet(client, pt2db, cases):
    fleet = {cases(name).folder / "perf.data": {"symfs": cases(name).folder / "symfs"}
             for name in ("needle", "cyc", "overflow")}
    wanted = Counter()
    for recording, options in fleet.items():
        for row in ask(pt2db, pt2db.convert_with("--symfs", options["symfs"], recording), "totals", limit=-1):
            wanted.update({(row.dso, row.function, name): getattr(row, name) for name in [*COUNTS, "self", "total"]})
    with pytest.warns(package.HolesWarning, match="1 of 3 parts are incomplete, such as .*/overflow/") as caught:
        sums = package.cluster.totals(client, fleet, program=pt2db.path).set_index(["dso", "function"])
    assert [warning.filename for warning in caught if warning.category is package.HolesWarning] == [__file__]
    assert sums[[*COUNTS, "self", "total"]].stack().to_dict() == dict(wanted)


def test_from_the_outliers_of_shards_to_a_zoom(client, pt2db, cases):
    slow = on_cluster(package.cluster.query, client, pt2db, cases("needle"), "slowest-calls",
                      {"function": "rehash"}, shards=2, survey=True, keep=pt2db.scratch / "kept")
    assert len(list((pt2db.scratch / "kept").iterdir())) == 2
    cut, left_out, *_ = slow.attrs["remarks"]
    row, = slow.itertuples()
    assert "is cut there" in cut and f"{row.recording}, shard {3 - row.shard}/2: left out, since no func" in left_out
    detail = package.open(row.database, program=pt2db.path).zoom(row.id)
    assert detail.call_tree(call=detail.zoomed_call).elapsed[0] == row.elapsed == pt2db.convert(cases("needle")).value(
        "SELECT elapsed_time FROM calls_view WHERE symbol = 'rehash'")


def test_columns_keep_their_types_over_shards(client, pt2db, cases):
    sql = """SELECT nullif(name, iif(value = 2, '', name)) AS name, nullif(value, 1) AS number, -1 AS ip
             FROM meta, (SELECT :name AS name) WHERE key = 'shard' AND value < 4"""
    rows = on_cluster(package.cluster.query, client, pt2db, cases("needle"), sql, {"name": "a"}, shards=4)
    assert [row[:2] for row in frame_rows(rows)] == [(None, None), ("a", 2), (None, 3)] and not rows.attrs["remarks"]
    assert [kind.name for kind in rows.dtypes] == ["category", "Int64", "uint64", "category", "int64"]


def test_failures_have_the_programs_message(client, pt2db, cases):
    for error, arguments, options, said in [
            (package.Error, ["latency", {"function": "mian"}], {}, "perf.data, shard 1/2: .*did you mean 'main'"),
            (package.Error, ["SELECT absent"], {}, "no such column: absent"),
            (package.UsageError, ["summary"], {"survey": "soon"}, "expected a duration"),
            (package.UsageError, ["summary"], {"shards": 0}, "shards= from 1"),
            (package.UsageError, ["summary"], {"shard": (1, 2)}, "shard= cannot be given"),
            (package.UsageError, ["SELECT 1 AS shard"], {}, "another name"),
            (package.UsageError, ["outlier"], {"keep": pt2db.scratch / "kept"}, "no query 'outlier'"),
            (package.ProgramNotFound, ["summary"], {"program": "absent"}, "absent is not on PATH")]:
        with pytest.raises(error, match=said):
            on_cluster(package.cluster.query, client, pt2db, cases("needle"), *arguments, **{"shards": 2, **options})
    assert not list(pt2db.scratch.glob("kept/*"))
    with pytest.raises(package.Error, match="^absent.data: .*No such file") as raised:
        package.cluster.totals(client, "absent.data", program=pt2db.path)
    assert raised.value.status == 1


def test_a_worker_that_dies_costs_only_its_shard(pt2db, cases, tmp_path):
    """The seventh conversion to begin kills its worker, which has answered for some shards by then."""
    killer, log = tmp_path / "killer", tmp_path / "begun"
    killer.write_text(f"""#!/bin/sh
        case "$2" in --shard=*)
            echo "$2" >> {log}
            if [ "$(wc -l < {log})" -ge 7 ] && mkdir {tmp_path}/once 2>/dev/null; then
                sleep 1; echo "$2" > {tmp_path}/once/shard; kill -9 $PPID; exit 1
            fi;;
        esac
        exec {pt2db.path} "$@"
        """)
    killer.chmod(0o755)
    with start_cluster(tmp_path / "workers") as cluster, Client(cluster) as client:
        sums = on_cluster(package.cluster.totals, client, pt2db, cases("cpu-wide"), shards=9, program=killer)
        assert not any(client.run(lambda dask_worker: [name for name in os.listdir(dask_worker.local_directory)
                                                       if "pt2db" in name]).values())
    assert Counter(log.read_text().split()) == Counter([*(f"--shard={shard}/9" for shard in range(1, 10)),
                                                        (tmp_path / "once/shard").read_text().strip()])
    assert sums.branches.sum() == pt2db.convert(cases("cpu-wide")).value(
        "SELECT count(*) FROM samples WHERE branch_type <> 0 AND ip <> 0")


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


def test_the_examples_functions(client, pt2db, cases, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    example, case = importlib.import_module(EXAMPLE.stem), cases("kernel-task")
    command = [pt2db.path, "--symfs", case.folder / "symfs", case.folder / "perf.data"]
    sql = "SELECT ip, (SELECT name FROM symbols WHERE id = symbol_id) FROM samples WHERE id > 0 ORDER BY id"
    rows = example.read_shards(client, command, sql, 3)
    assert rows.npartitions == 3 and [row[:2] for row in frame_rows(rows.compute())] == pt2db.convert(case).rows(sql)
    assert frame_rows(rows.partitions[0].compute()) == frame_rows(example.query_shard(1, 3, command, sql))
