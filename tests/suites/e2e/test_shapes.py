"""Inputs that are large in one way each, at sizes that are quick to make."""

import pytest

from tests.generators.case import Case
from tests.generators.shapes.cases import SHAPES, get_shape, leaves, load_library, stored_counts, true_counts
from tests.generators.shapes.recorder import FIRST, Recorder
from tests.generators.shapes.repeat import repeat
from tests.generators.shapes.watch import watch
from tests.suites.flavours import builds
from .support import assert_same
from .surveys import Whole


@pytest.mark.parametrize("name", SHAPES)
def test_counts_are_those_of_construction(pt2db, name):
    case = get_shape(pt2db.scratch, name, SHAPES[name].size // 100)
    db = pt2db.convert(case)
    assert stored_counts(db, true_counts(case)) == true_counts(case)
    Whole(db).assert_surveyed(pt2db.convert(case, "--survey=3us"), 3000)


@pytest.mark.parametrize("cpus", ["110", "0101", "2210012"])
def test_timeless_trace_follows_a_thread_from_cpu_to_cpu(pt2db, cpus):
    recorder = Recorder(pt2db.scratch / "case", cpus=3, has_tsc=False)
    functions = load_library(recorder, len(cpus))
    for cpu, function in zip(map(int, cpus), functions):
        recorder.visit(FIRST, leaves([function]), cpu)
        recorder.drain()
    recorder.finish()
    db = pt2db.convert(Case(recorder.folder))
    assert (db.rows("SELECT cpu, to_ip FROM samples WHERE branch_type = 3 ORDER BY id")
            == list(zip(map(int, cpus), functions)))


def test_each_run_of_a_repeated_trace_is_the_same(pt2db, cases):
    case = cases("noretcomp")
    once, thrice = pt2db.convert(case), pt2db.convert(repeat(case, pt2db.scratch / "long", 3))
    for totals in ("SELECT ip, to_ip, branch_type, count * ? FROM branch_totals ORDER BY 1, 2, 3",
                   "SELECT symbol, count(*) * ? FROM calls_view WHERE call_id > 0 GROUP BY 1 ORDER BY 1"):
        assert_same(once.rows(totals, 3), thrice.rows(totals, 1))
    times = "SELECT count(DISTINCT time) FROM samples WHERE id > 0"
    assert thrice.value(times) == pytest.approx(3 * once.value(times), rel=0.01)
    assert thrice.column("SELECT kind FROM errors") == ["lost-data"] * 2


@pytest.mark.parametrize("args", [[], ["--calls-only"], ["--shard", "2/2"]], ids=" ".join)
def test_warning_of_a_full_disk_is_early_and_about_right(pt2db, cases, args):
    case, output = repeat(cases("noretcomp"), pt2db.scratch / "long", 40), pt2db.scratch / "out.db"
    usage = watch(pt2db.path, case, output, "-q", "-j2", *args)
    size = output.stat().st_size
    output.unlink()
    warning, = usage.log.splitlines()
    assert all(words in warning for words in ("out.db", "1.00 MB is free", "--calls-only", "--time", "--shard"))
    assert size < usage.estimate < 2.5 * size, "scratch files add about half"
    assert usage.disk_at_warning < size / 3


@builds("plain", "asan", "tsan")
def test_graphs_that_are_freed_on_the_way_change_no_row(pt2db):
    """There are processes enough for several graphs, which end at other points for another number of jobs."""
    case = get_shape(pt2db.scratch, "moved-libraries", 40)
    one, four = (pt2db.convert(case, jobs) for jobs in ("-j1", "-j4"))
    assert stored_counts(four, true_counts(case)) == true_counts(case)
    assert one.path.read_bytes() == four.path.read_bytes()
    assert one.rows("SELECT DISTINCT run_count FROM instructions JOIN symbols s ON s.id = symbol_id "
                    "JOIN dsos d ON d.id = s.dso_id WHERE short_name = 'libshape.so' ORDER BY 1") == [(0,), (40,)]
