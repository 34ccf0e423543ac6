"""A zoom gives a call of a survey as the whole conversion has it, and refuses a recording that is not the survey's."""

import os
import random
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from tests.generators.shapes.damage import overwritten, segments
from tests.generators.shapes.repeat import repeat
from tests.suites.flavours import builds
from .support import assert_same, branches
from .surveys import ANCESTORS, assert_zooms, id_in_whole, whole_call_ids, zoom, zoomed_call

CASES = """aux-sample bts coroutines cpu-timeless cpu-wide cxx cyc dlopen fibers fork-exec jit kernel-switch kernel-task
    lost-aux missing-binary needle overflow snapshot-cpu tail-calls thread-tsc tricks unwind
    vm-guest-sideband""".split()


@pytest.fixture
def rng(pytestconfig, request):
    return random.Random(f"{pytestconfig.getoption('seed')} {request.node.name}")


def slowest(db, function):
    return db.value("SELECT id FROM calls_view WHERE symbol = ? ORDER BY elapsed_time DESC LIMIT 1", function)


@pytest.mark.parametrize("name", CASES)
def test_any_call(pt2db, cases, rng, name):
    case = cases(name)
    whole, survey = pt2db.convert(case, "--calls-only"), pt2db.convert(case, "--survey=200")
    calls = whole_call_ids(survey)
    assert calls
    for call in rng.sample(calls, min(len(calls), 6)):
        assert_zooms(pt2db, whole, survey, call)


@builds("plain", "asan")
def test_why_slow_answers_as_on_the_whole(pt2db, cases):
    case = cases("needle")
    whole, survey = pt2db.convert(case), pt2db.convert(case, "--survey", "--function", "handle_request")
    call = slowest(survey, "handle_request")
    detail = assert_zooms(pt2db, whole, survey, call)
    assert f"blame call={zoomed_call(detail)}" in detail.summary
    answers = [pt2db.run("query", "--format=csv", db.path, "why-slow", f"call={number}", "limit=-1", "min_share=0")
               for db, number in ((whole, id_in_whole(whole, survey, call)), (detail, zoomed_call(detail)))]
    assert answers[0].stdout.count("\n") > 5 and answers[0].stdout == answers[1].stdout and not answers[1].stderr


def test_typical_calls_of_a_plain_survey(pt2db, cases):
    case = cases("needle")
    whole, survey = pt2db.convert(case, "--calls-only"), pt2db.convert(case, "--survey")
    detail = zoom(pt2db, survey, slowest(survey, "handle_request"))
    times = whole.column("SELECT elapsed_time FROM calls_view WHERE symbol = 'handle_request' ORDER BY 1")
    typical = detail.column("SELECT return_time - call_time FROM typical_calls JOIN calls USING (id)")
    assert len(typical) > 1 and all(times[len(times) // 20] <= ns <= times[-len(times) // 20] for ns in typical)
    assert "chosen among examples" in pt2db.run("query", detail.path, "why-slow", f"call={zoomed_call(detail)}").stderr


def test_a_short_call_among_its_twins(pt2db, cases):
    case = cases("thread-tsc")
    whole = pt2db.convert(case, "--calls-only")
    path, time, instructions = whole.rows("""SELECT call_path_id, call_time, insn_count FROM calls
        WHERE return_time = call_time AND id > 0 GROUP BY 1, 2, 3 ORDER BY count(*) DESC LIMIT 1""")[0]
    name = whole.value("SELECT name FROM symbols WHERE id = (SELECT symbol_id FROM call_paths WHERE id = ?)", path)
    survey = pt2db.convert(case, "--survey", "--function", name)
    twins = survey.column("SELECT id FROM calls WHERE (call_path_id, call_time, return_time, insn_count) "
                          "= (?, ?, ?, ?) "
                          "ORDER BY id", path, time, time, instructions)
    found = [zoomed_call(assert_zooms(pt2db, whole, survey, call)) for call in twins[:3]]
    assert len(found) == 3 and found[0] < found[1] < found[2]


def test_a_suspended_call(pt2db, cases):
    case = cases("coroutines")
    whole, survey = pt2db.convert(case, "--calls-only"), pt2db.convert(case, "--survey=1us")
    figures = "SELECT call_time, return_time, suspended_time, insn_count FROM logical_calls WHERE id = ?"
    first, last = survey.rows("SELECT id, last_id FROM logical_calls WHERE id <> last_id AND flags = 0 "
                              "AND NOT is_guess "
                              "ORDER BY return_time - call_time LIMIT 1")[0]
    detail = assert_zooms(pt2db, whole, survey, first)
    assert detail.rows(figures, zoomed_call(detail)) == survey.rows(figures, first)
    assert zoomed_call(zoom(pt2db, survey, last)) == zoomed_call(detail)


def test_an_inlined_call(pt2db, cases, rng):
    case = cases("needle")
    whole, survey = pt2db.convert(case, "--calls-only", "--inlines"), pt2db.convert(case, "--survey=1us", "--inlines")
    for call in survey.column("SELECT id FROM calls WHERE kind = 'inline' AND flags = 0 LIMIT 3"):
        assert_zooms(pt2db, whole, survey, call)


def test_a_time(pt2db, cases):
    case = cases("cpu-wide")
    whole, survey = pt2db.convert(case), pt2db.convert(case, "--survey=1us")
    start, end = whole.rows("SELECT call_time, return_time FROM calls WHERE depth > 4 AND flags = 0 "
                            "AND return_time - call_time > 3000 LIMIT 1")[0]
    detail = zoom(pt2db, survey, "--time", f"{start / 1e9:.9f},{end / 1e9:.9f}")
    assert_same([row for row in branches(whole) if start <= row.time <= end], branches(detail))
    ids = "SELECT min(id) FROM calls WHERE call_time = ? AND return_time = ? AND flags = 0 AND depth > 4"
    assert detail.rows(ANCESTORS, detail.value(ids, start, end)) == whole.rows(ANCESTORS, whole.value(ids, start, end))
    assert branches(zoom(pt2db, survey, "--time=10%/3"))


@builds("plain", "asan")
def test_a_long_trace_is_read_only_near_the_call(pt2db, cases, tmp_path, rng):
    """Of a large one, a change elsewhere is not even noticed."""
    short = cases("noretcomp")
    case = repeat(short, tmp_path / "long", (70 << 20) // len(short.data))
    survey = pt2db.convert(case, "--survey=50us", "--no-source")
    call = survey.value("SELECT max(id) FROM calls WHERE flags = 0")
    before = zoom(pt2db, survey, call).path.read_bytes()
    in_middle = [start for start, _ in segments(case.data) if start > len(case.data) // 2]
    times = os.stat(case.folder / "perf.data")
    for start in in_middle[:3]:     # a typical call may lie in one of them
        (case.folder / "perf.data").write_bytes(overwritten(case.data, start + 40, b"\x05" * 8))
        os.utime(case.folder / "perf.data", ns=(times.st_atime_ns, times.st_mtime_ns))
        if pt2db.run("zoom", "-f", survey.path, call, "again.db").returncode == 0:
            break
    assert (pt2db.scratch / "again.db").read_bytes() == before
    last_run = [start for start, _ in segments(case.data) if start > len(case.data) - len(short.data)]
    data = bytearray(case.data)
    for start in last_run:
        data[start + 40] ^= 2
    (case.folder / "perf.data").write_bytes(data)
    assert "has changed since" in pt2db.run("zoom", "-f", survey.path, call, "again.db").stderr


@pytest.fixture
def own_case(cases, tmp_path):
    return cases("needle").copy_to(tmp_path)


def assert_refused(pt2db, status, message, *args):
    result = pt2db.run("zoom", *args)
    assert result.returncode == status and message in result.stderr, result.stderr
    assert not (pt2db.scratch / "detail.db").exists()


def test_a_recording_that_has_moved(pt2db, own_case):
    survey = pt2db.convert(own_case, "--survey")
    call, moved = slowest(survey, "handle_request"), own_case.folder.with_name("moved")
    wanted = branches(zoom(pt2db, survey, call))
    own_case.folder.rename(moved)
    assert_refused(pt2db, 1, "if it has moved, name it with --input", survey.path, call, "detail.db")
    assert_refused(pt2db, 1, "--symfs tells where the code is", survey.path, call, "detail.db",
                   "-i", moved / "perf.data")
    assert_same(wanted, branches(zoom(pt2db, survey, call, "--input", moved / "perf.data", "--symfs", moved / "symfs")))


@pytest.mark.parametrize("change", ["trace", "side-band", "longer", "shorter"])
def test_a_recording_that_has_changed(pt2db, own_case, change):
    survey, data = pt2db.convert(own_case, "--survey"), own_case.data
    (own_case.folder / "perf.data").write_bytes({
        "trace": overwritten(data, list(segments(data))[-1][0] + 40, b"\x05"), "longer": data + b"\0",
        "side-band": data.replace(b"needle\0", b"noodle\0", 1), "shorter": data[:-1]}[change])
    assert_refused(pt2db, 1, f"perf.data: is not the recording that {survey.path} was made from", survey.path, 1,
                   "detail.db")


def test_a_recording_from_a_pipe(pt2db, own_case):
    survey = pt2db.convert_with("--survey", *own_case.args, "-", under=["sh", "-c", 'cat perf.data | "$@"', "sh"],
                                cwd=own_case.folder)
    call = slowest(survey, "handle_request")
    assert_refused(pt2db, 1, "came from a pipe", survey.path, call, "detail.db")
    assert zoomed_call(zoom(pt2db, survey, call, "--input", own_case.folder / "perf.data"))


def test_the_options_of_the_survey(pt2db, cases, tmp_path):
    case = cases("fork-exec")
    name = pt2db.convert(case, "--survey").value("SELECT comm FROM comms WHERE has_calls ORDER BY id DESC LIMIT 1")
    (tmp_path / "names").write_text(name)
    survey = pt2db.convert(case, "--survey", "--no-source", "--itrace=e", "-c", f"file://{tmp_path}/names")
    (tmp_path / "names").unlink()
    detail = zoom(pt2db, survey, "--time=0%-100%")
    assert_same(branches(pt2db.convert(case, "-c", name)), branches(detail))


def test_rules_for_the_output(pt2db, own_case):
    recording = own_case.folder / "perf.data"
    survey = pt2db.convert(own_case, "--survey")
    call = slowest(survey, "handle_request")
    for taken in survey.path, recording:
        assert_refused(pt2db, 1, "is the input", "-f", survey.path, call, taken)
    (pt2db.scratch / "old.db").write_text("old")
    assert pt2db.run("zoom", survey.path, call, "old.db").returncode == 1
    assert (pt2db.scratch / "old.db").read_text() == "old"
    for private in survey.path, recording:
        for path in survey.path, recording:
            path.chmod(0o600 if path == private else 0o644)
        assert stat.S_IMODE(zoom(pt2db, survey, call).path.stat().st_mode) == 0o600


def test_misuse(pt2db, cases):
    survey, whole = pt2db.convert(cases("needle"), "--survey"), pt2db.convert(cases("needle"))
    for status, message, *args in [
            (2, "expected a survey, the id of a call or --time", survey.path, "detail.db"),
            (2, "'main' is not the id of a call", survey.path, "main", "detail.db"),
            (2, "a call or --time, but not both", survey.path, 1, "detail.db", "--time=10%/1"),
            (2, "zoom does not take --survey", survey.path, 1, "detail.db", "--survey"),
            (1, "has no call 999999", survey.path, 999999, "detail.db"),
            (1, "is no survey", whole.path, 1, "detail.db"),
            (1, "has no timestamps", pt2db.convert(cases("bts"), "--survey").path, "--time=10%/1", "detail.db")]:
        assert_refused(pt2db, status, message, *args)


def test_a_survey_cannot_choose_where_to_write(pt2db, cases):
    edited = shutil.copy(pt2db.convert(cases("needle"), "--survey").path, pt2db.scratch / "edited.db")
    with closing(sqlite3.connect(edited)) as db, db:
        db.execute("INSERT INTO meta VALUES ('option_9', '--force')")
    assert_refused(pt2db, 1, "has the option '--force', which no survey stores", edited, 1, "detail.db")
