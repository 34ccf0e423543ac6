"""`export pftrace`, as Perfetto's own trace processor reads it."""

from collections import Counter

import pytest

from tests.suites.e2e import shop
from tests.suites.e2e.pictures import HOSTILE, with_hostile_names
from tests.suites.e2e.support import assert_same
from tests.suites.e2e.test_ordinary_samples import traced
from .perfetto_ui import open_perfetto

CALLS = """SELECT extract_arg(arg_set_id, 'debug.call_id') AS call_id, ts, dur, depth, tid,
                  coalesce((SELECT extract_arg(arg_set_id, 'debug.call_id') FROM slice WHERE id = s.parent_id), 0) AS up
           FROM thread_slice s WHERE category IS NULL ORDER BY 1"""
STORED = """SELECT c.id, call_time, return_time - call_time, depth, tid, parent_id
            FROM calls c JOIN threads t ON t.id = thread_id
            WHERE c.id > 0 AND return_time - call_time >= ? ORDER BY 1"""


@pytest.fixture(scope="module")
def perfetto(pytestconfig, tmp_path_factory):
    with open_perfetto(pytestconfig.getoption("build") / "tools", tmp_path_factory.mktemp("home")) as opened:
        yield opened


def show(pt2db, perfetto, path, *options):
    trace = pt2db.scratch / f"{len(list(pt2db.scratch.iterdir()))}.pftrace"
    result = pt2db.run("export", "pftrace", path, trace, *options)
    assert result.returncode == 0, result.stderr
    perfetto.load(trace)
    assert perfetto.rows("SELECT name FROM stats WHERE value > 0 AND severity <> 'info'") == []
    return trace, result.stderr


def test_slices_are_the_calls_and_arrows_the_wake_ups(pt2db, pytestconfig, perfetto):
    db = pt2db.convert(shop.shop_case(pytestconfig))
    trace, said = show(pt2db, perfetto, db.path)
    deep = db.value("SELECT count(*) FROM calls WHERE depth >= 255")
    assert_same([row for row in db.rows(STORED, 0) if row[3] < 255], perfetto.rows(CALLS))
    assert f"left out {deep} calls that are over 255 deep" in said
    assert 5 * trace.stat().st_size < len(pt2db.output("export", "perfetto", db.path, "-"))

    assert set(perfetto.rows("""SELECT extract_arg(arg_set_id, 'debug.call_site') a,
                                       extract_arg(arg_set_id, 'source.file_name') b
                                FROM slice WHERE name = 'front::work'""")) == {
        (f"/opt/demo/shop.cc:{shop.line_of(mark)}", "/opt/demo/shop.cc") for mark in ("FIRST SITE", "SECOND SITE")}
    assert perfetto.rows("SELECT count(*) n FROM slice WHERE name = 'handle'") == [(shop.REQUESTS,)]
    clerk, main = (db.value("SELECT tid FROM calls_view WHERE symbol = ?", name) for name in ("clerk()", "main"))
    assert (clerk, main) in perfetto.rows("""SELECT a.tid AS a, b.tid AS b FROM flow
        JOIN thread_slice a ON a.id = slice_out JOIN thread_slice b ON b.id = slice_in WHERE a.ts <= b.ts""")
    waited, = perfetto.rows(f"SELECT sum(dur) n FROM thread_slice WHERE category = 'off-cpu' AND tid = {clerk}")[0]
    assert waited == pytest.approx(db.value("""SELECT sum(off_cpu_time) FROM calls JOIN threads t ON t.id = thread_id
                                               WHERE parent_id = 0 AND tid = ?""", clerk), rel=0.05)


def test_cpus_holes_and_the_budget(pt2db, cases, perfetto):
    case = cases("overflow")
    db = pt2db.convert(case)
    _, said = show(pt2db, perfetto, db.path, "--max-slices", 3000)
    shown = perfetto.rows(CALLS)
    assert 1500 < perfetto.rows("SELECT count(*) n FROM slice")[0][0] <= 3000 and "to keep within 3,000" in said
    assert_same(db.rows(STORED, min(row[2] for row in shown)), shown)
    assert perfetto.rows("SELECT count(*) n FROM slice WHERE name = 'hole: overflow'") == [(case.truth["overflows"],)]


def test_turns_on_cpus_and_frequencies(pt2db, cases, perfetto):
    case = cases("kernel-switch")
    show(pt2db, perfetto, (db := pt2db.convert(case)).path)
    turns = perfetto.rows("""SELECT t.name, extract_arg(s.arg_set_id, 'debug.tid') tid, ts, depth
                             FROM slice s JOIN track t ON t.id = track_id WHERE category = 'cpu'""")
    assert {(f"CPU {row['cpu']}", int(row["new_tid"]), int(row["in_ns"]), 0)
            for row in case.table("switches.tsv")} <= set(turns)
    counters = perfetto.rows("SELECT name, ts, value FROM counter JOIN counter_track t ON t.id = track_id")
    assert sorted(counters) == sorted(
        db.rows("SELECT 'CPU ' || cpu || ' frequency (MHz)', time, mhz FROM cbr_view")) != []


def test_markers_and_hostile_names(pt2db, cases, perfetto):
    show(pt2db, perfetto, with_hostile_names(pt2db.convert(cases("needle"))), "--min-ns", 1000)
    names = Counter(name for name, in perfetto.rows("SELECT name FROM slice"))
    assert all(names[f"ptwrite {number}"] == 1 for number in range(1, 2001))
    assert {shown for _, shown in HOSTILE.values()} <= set(names)


def test_ordinary_samples_are_thinned_evenly(pt2db, perfetto):
    _, said = show(pt2db, perfetto, pt2db.convert(traced(pt2db.scratch)).path, "--max-slices", 400)
    times = [time for time, in perfetto.rows("SELECT ts FROM slice WHERE name = 'cache-misses' ORDER BY ts")]
    assert len(times) == 100 and "left out 504 instants" in said
    assert max(b - a for a, b in zip(times, times[1:])) < (times[-1] - times[0]) / 50
