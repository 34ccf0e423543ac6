"""outliers, blame, lines, diverge and woken-by, on programs whose slow requests were planted."""

import re
from collections import Counter

import pytest

from tests.generators.case import Case
from tests.generators.shapes import code
from tests.generators.shapes.recorder import FIRST, Recorder
from tests.generators.shapes.scripted import PGD, Script, pge, sync, tip, tnt, tsc
from tests.tools.runners.process import run
from . import shop
from .pictures import slow_call
from .test_queries import ask, of, read_calls, stack, subtree


@pytest.fixture
def db(pt2db, pytestconfig):
    return pt2db.convert(shop.shop_case(pytestconfig))


def brief(name):
    return re.sub(r"^(void|long) |\(.*", "", name)


def request_of(db, call):
    """The number of the request whose turn of the event loop holds the call; or None."""
    turns = db.rows("SELECT id, last_descendant_id FROM calls WHERE id IN "
                    "(SELECT id FROM calls_view WHERE symbol GLOB 'turn(*') ORDER BY id")
    return next((number for number, (first, last) in enumerate(turns) if first <= call <= last), None)


# -- outliers --

def test_each_incident_has_one_row(pt2db, db):
    rows = ask(pt2db, db, "outliers", min_elapsed="10us", limit=-1)
    handled = Counter(request_of(db, row.id) for row in rows if "handle<" in row.call_path)
    planted = shop.LONG_LOOP, shop.MANY_LEAVES, shop.MANY_CALLERS, shop.LOCKED, shop.TWO_CAUSES, shop.DEEP
    assert [handled[number] for number in planted] == [1] * 6
    assert [row.extra for row in rows] == sorted((row.extra for row in rows), reverse=True)
    assert {row.cause for row in rows if request_of(db, row.id) == shop.LOCKED} == {"off-cpu"}
    assert [brief(row.mostly_in or "") for row in rows if request_of(db, row.id) in (shop.MANY_LEAVES, shop.TWO_CAUSES)
            ] in (["reindex", ""], ["", "reindex"])
    # The turn that waits in poll is not slow for it.
    assert [(row.cause, row.call_path.split(" > ")[-1]) for row in rows if request_of(db, row.id) == shop.IDLE] == [
        ("idle", "poll")]


@pytest.mark.parametrize("options", [[], ["--itrace=Zb"]])
def test_outliers_are_the_needles(pt2db, cases, options):
    case = cases("needle")
    db = pt2db.convert(case, *options)
    calls = read_calls(db)
    planted = ["rehash", "checksum"] + ["wait_for_disk"] * (not options)
    rows = [row for row in ask(pt2db, db, "outliers")[:5] if "handle_request" in row.call_path][:len(planted)]
    assert {frame.id for row in rows for frame in stack(calls[row.id]) if frame.function == "handle_request"} == {
        slow_call(db, case, function) for function in planted}
    for row in rows:
        path = [call for call in calls.values() if call.call_path_id == calls[row.id].call_path_id]
        assert row.calls == len(path) and row.instructions > 20 * row.usual_insns
        assert options or row.usual <= sum(call.elapsed for call in path if call.id != row.id) / (len(path) - 1)


def test_outliers_of_a_survey_are_those_of_the_whole(pt2db, pytestconfig, db):
    survey = pt2db.convert(shop.shop_case(pytestconfig), "--survey")
    wanted, got = ([{**vars(row), "id": 0} for row in ask(pt2db, each, "outliers", min_elapsed="10us", limit=-1)]
                   for each in (db, survey))
    assert len(wanted) >= 6 and got == wanted


POLL = "mov $7, %eax; syscall"
# Each has its code, and how many returns lie between the wait and the handler, and between the handler and the loop.
EVENT_LOOPS = {
    "inlined": ({"serve": f"nop; again: {POLL}; woken: call *%rbx; jmp again"}, 0, 0),
    "in turns": ({"serve": "nop; again: call turn; jmp again", "turn": f"{POLL}; woken: call *%rbx; ret"}, 0, 1),
    "wrapped": ({"serve": "nop; again: call poll; call *%rbx; jmp again", "poll": f"{POLL}; woken: ret"}, 1, 0)}


def outliers_of_loop(pt2db, loop, unusual, *options):
    """Of 40 turns that wait for 10 us and work for 2; `unusual` has the ns of both for some of them."""
    functions, before, after = EVENT_LOOPS[loop]
    script = Script(pt2db.scratch)
    at = script.run_app({"_start": "call serve; ud2", **functions, "handle": "nop; ret"})
    now, data = 100, sync(100) + pge(at["_start"])
    for turn in range(40):
        wait, work = unusual.get(turn, (10_000, 2_000))
        data += PGD + tsc(now + wait) + pge(at["woken"]) + tnt("1") * before + tip(at["handle"])
        now += wait + work
        data += tsc(now) + tnt("1" + "1" * after)
    script.trace(now + 100, data + PGD)
    script.write()
    rows = ask(pt2db, pt2db.convert(Case(pt2db.scratch), *options), "outliers")
    return [(row.call_path.split(" > ")[-1], row.cause, row.elapsed) for row in rows]


@pytest.mark.parametrize("options", [[], ["--survey=1us"]])
@pytest.mark.parametrize("loop", EVENT_LOOPS)
def test_a_slow_handler_stands_out_wherever_its_loop_waits(pt2db, loop, options):
    assert outliers_of_loop(pt2db, loop, {20: (10_000, 300_000)}, *options) == [("handle", "code", 300_000)]


@pytest.mark.parametrize("loop, idle", [
    ("inlined", []), ("in turns", [("turn", "idle", 1_200_000)]), ("wrapped", [("poll", "idle", 900_000)])])
def test_long_waits_have_at_most_one_row_and_hide_no_handler(pt2db, loop, idle):
    unusual = {10: (500_000, 2_000), 20: (900_000, 300_000)}
    assert outliers_of_loop(pt2db, loop, unusual) == [*idle, ("handle", "code", 300_000)]


# -- blame --

@pytest.mark.parametrize("options", [[], ["--inlines"], ["--inlines=validate"]])
@pytest.mark.parametrize("number, functions", [
    (shop.LONG_LOOP, ["checksum"]),             # inlined, twice over
    (shop.MANY_LEAVES, ["reindex"]),            # though no leaf has a tenth
    (shop.MANY_CALLERS, ["spin"]),              # though no caller has a third
    (shop.TWO_CAUSES, ["audit", "leaf<24>"]),   # an inlined one that only calls, with about half
    (shop.DEEP, ["descend"])])
def test_blame_names_the_cause(pt2db, pytestconfig, options, number, functions):
    db = pt2db.convert(shop.shop_case(pytestconfig), *options)
    rows = ask(pt2db, db, "blame", call=shop.requests(db)[number])
    found = [brief(row.function) for row in rows[:len(functions)]]
    all_leaves = "all_leaves<%s>" % ", ".join(map(str, range(20)))
    assert sorted(found) == functions or (number, found) == (shop.MANY_LEAVES, [all_leaves])
    assert rows[0].share == max(row.share for row in rows)  # which of two is larger differs between recordings
    assert 90 < sum(row.share for row in rows[:len(functions)]) < 101 and rows[0].cause == "code"


def test_blame_adds_up_the_frames(pt2db, db):
    calls, requests = read_calls(db), shop.requests(db)
    slow = calls[requests[shop.MANY_CALLERS]]
    others = sorted((calls[id] for id in requests if id != slow.id), key=lambda call: (call.elapsed, call.insn_count))
    peers = others[(len(others) - 25) // 2:][:25]
    row = ask(pt2db, db, "blame", call=slow.id)[0]
    spins = [call for call in subtree(slow) if call.function == "spin(int)"]
    assert (row.time, row.typical, row.calls, row.typical_calls) == (sum(call.elapsed for call in spins), 0, 4, 0)
    assert (row.elapsed, row.typical_id) == (slow.elapsed, min(call.id for call in peers))
    assert row.typical_elapsed == pytest.approx(sum(call.elapsed for call in peers) / 25, abs=1)
    assert ask(pt2db, db, "blame", call=others[0].id) == []


def test_blame_of_a_wait(pt2db, db):
    locked, busy = (shop.requests(db)[number] for number in (shop.LOCKED, shop.DEEP))
    row = ask(pt2db, db, "blame", call=locked)[0]
    assert row.cause == "off-cpu" and "pthread_mutex_lock" in row.call_path and row.share > 90
    assert f"woken-by call={locked}\n" in pt2db.run("query", db.path, "blame", f"call={locked}").stderr
    assert pt2db.run("query", db.path, "blame", f"call={busy}").stderr == ""


def test_the_larger_of_two_causes_comes_first_though_the_other_is_deeper(pt2db):
    recorder = Recorder(pt2db.scratch)
    recorder.map(FIRST, 0x500000, code.PAGE, recorder.install("/lib/seven.so", code.library(7)))
    request, larger, wrapper, smaller, leaf, other_leaf = (0x500000 + n * len(code.FUNCTION) for n in range(1, 7))
    recorder.visit(FIRST, [(request, [])] * 20)
    recorder.visit(FIRST, [(request, [(larger, [(leaf, [])] * 105), (wrapper, [(smaller, [(other_leaf, [])] * 100)])])])
    recorder.finish()
    db = pt2db.convert(Case(pt2db.scratch), "--itrace=Zb")
    slow = ask(pt2db, db, "slowest-calls", function="function_0000001")[0].id
    assert [row.function for row in ask(pt2db, db, "blame", call=slow)[:2]] == [
        "shape::function_0000002()", "shape::function_0000004()"]


@pytest.mark.parametrize("options", [["--itrace=Zb"], ["--calls-only"]])
def test_blame_with_less(pt2db, cases, options):
    case = cases("needle")
    db = pt2db.convert(case, *options)
    for function in "rehash", "checksum":
        assert ask(pt2db, db, "blame", call=slow_call(db, case, function))[0].function == function


def test_blame_says_when_it_cannot_see_inlined_functions(pt2db, pytestconfig):
    db = pt2db.convert(shop.shop_case(pytestconfig), "--calls-only")
    result = pt2db.run("query", db.path, "blame", f"call={shop.requests(db)[shop.LONG_LOOP]}")
    assert result.stdout.splitlines()[2].startswith("handle ") and "inlined functions goes to those" in result.stderr


def test_blame_counts_the_time_suspended(pt2db, cases):
    db = pt2db.convert(cases("coroutines"))
    call, elapsed, suspended = db.rows("""SELECT id, return_time - call_time, suspended_time FROM logical_calls
                                          WHERE flags = 0 ORDER BY suspended_time DESC LIMIT 1""")[0]
    rows = ask(pt2db, db, "blame", call=call)
    assert suspended > 0.8 * elapsed
    assert (rows[0].elapsed, rows[0].cause) == (pytest.approx(elapsed, abs=1), "suspended")


@pytest.mark.parametrize("query", ["why-slow", "blame"])
def test_a_deep_stack_needs_little_temporary_space(pt2db, query):
    """With the text of each path, these 30,000 frames would take 190 MB."""
    recorder, first = Recorder(pt2db.scratch), 0x500000
    recorder.map(FIRST, first, code.PAGE, recorder.install("/lib/deep.so", code.library(2)))
    recorder.descend([first, first + len(code.FUNCTION)] * 15_000)
    recorder.finish()
    db = pt2db.convert(Case(pt2db.scratch))
    result = run(["prlimit", "--fsize=16000000", pt2db.path, "query", db.path, query, "call=2", "--format=csv"])
    assert result.returncode == 0 and "shape::function_0000001()" in result.stdout, result.stderr


# -- lines --

def test_lines_of_an_inlined_loop(pt2db, db):
    call = shop.requests(db)[shop.LONG_LOOP]
    rows = ask(pt2db, db, "lines", call=call, limit=2)
    assert {(brief(row.function), row.file, row.line) for row in rows} == {
        ("checksum", "/opt/demo/shop.cc", shop.line_of("THE LOOP") + step) for step in (0, 1)}
    assert all(row.instructions % 40_000 < 10 and "handle<" in row.inlined_in for row in rows)


def test_lines_of_a_function_that_ran_once_are_its_run_counts(pt2db, cases):
    db = pt2db.convert(cases("needle"))
    wanted = Counter()
    for row in ask(pt2db, db, "annotate", function="rehash"):
        wanted[int(row.source.rpartition(":")[2])] += row.runs
    rows = ask(pt2db, db, "lines", call=of(read_calls(db), "rehash")[0].id, limit=-1)
    assert {row.line: row.instructions for row in rows if row.function == "rehash"} == +wanted


@pytest.mark.parametrize("name", ["cpu-wide", "kernel-switch", "overflow", "coroutines", "thread-timeless"])
def test_lines_add_up_to_the_call(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    for flags in range(4):
        for call, elapsed, instructions in db.rows("""
                SELECT c.id, c.return_time - c.call_time - suspended_time, c.insn_count
                FROM logical_calls c JOIN calls first ON first.id = c.id
                WHERE c.flags = ? AND c.insn_count BETWEEN 9 AND 50000 AND (first.call_id OR first.return_id)
                ORDER BY c.off_cpu_time DESC, suspended_time DESC, c.insn_count DESC LIMIT 2""", flags):
            rows = ask(pt2db, db, "lines", call=call, limit=-1)
            assert sum(row.instructions for row in rows) == instructions, call
            assert flags or sum(row.time for row in rows) == pytest.approx(elapsed, abs=len(rows)), call


# -- diverge --

def test_diverge_names_the_test(pt2db, db):
    requests = shop.requests(db)
    slow, usual = requests[shop.MANY_LEAVES], requests[shop.MANY_LEAVES - 3]
    (row,), (mirrored,) = (ask(pt2db, db, "diverge", call=a, other_call=b) for a, b in ((slow, usual), (usual, slow)))
    assert (row.file, row.line) == ("/opt/demo/shop.cc", shop.line_of("THE TEST")) and row.instruction.startswith("j")
    assert (mirrored.address, mirrored.call_went, mirrored.other_went) == (row.address, row.other_went, row.call_went)
    assert [row.call_went, row.other_went].count("straight on") == 1
    assert ask(pt2db, db, "diverge", call=usual, other_call=requests[shop.MANY_LEAVES - 6]) == []


def own_branches(db, call):
    """Without those of interrupts, and without where the last one returns to."""
    away = [range(frame.call_id, frame.return_id + 1) for frame in subtree(call) if frame.kind == "interrupt"]
    return [(ip, to_ip * (id != call.return_id)) for id, ip, to_ip in db.rows(
        "SELECT id, ip, to_ip FROM samples "
        "WHERE id BETWEEN ? AND ? AND thread_id = ? AND branch_type AND ip ORDER BY id",
        call.call_id + 1, call.return_id, call.thread_id) if not any(id in each for each in away)]


@pytest.mark.parametrize("name", ["cpu-wide", "kernel-switch"])
def test_diverge_passes_over_interrupts(pt2db, cases, name):
    calls = read_calls(db := pt2db.convert(cases(name)))
    whole = [call for call in calls.values() if call.kind == "call" and not call.flags and call.branch_count < 3000]
    passed = 0
    for call in [call for call in whole if any(child.kind == "interrupt" for child in call.children)][:12]:
        for other in [other for other in whole if other.call_path_id == call.call_path_id and other is not call][:1]:
            ours, theirs = own_branches(db, call), own_branches(db, other)
            wanted = [(same, min(a[0], b[0])) for same, (a, b) in enumerate(zip(ours, theirs)) if a != b][:1]
            assert [(row.same_branches, row.address)
                    for row in ask(pt2db, db, "diverge", call=call.id, other_call=other.id)] == wanted
            passed += not wanted
    assert passed


def test_refusals(pt2db, pytestconfig, db):
    request, inlined = shop.requests(db)[1], pt2db.convert(shop.shop_case(pytestconfig), "--inlines=validate")
    thin = pt2db.convert(shop.shop_case(pytestconfig), "--calls-only")
    clerk = db.value("SELECT id FROM calls_view WHERE symbol = 'clerk()'")
    for path, words, said in [
            (db.path, f"diverge call={request} other_call={request + 1}", "of different functions"),
            (thin.path, f"lines call={request}", "convert without --calls-only"),
            (inlined.path, "lines call=%d" % inlined.value("SELECT min(id) FROM calls WHERE kind = 'inline'"),
             "around it"),
            (db.path, f"blame call={request} until={clerk}", "in different threads"),
            (db.path, f"blame call={request} until={request - 1}", "cannot end its span")]:
        result = pt2db.run("query", path, *words.split())
        assert (result.returncode, result.stdout) == (1, "") and said in result.stderr, words


# -- woken-by --

def test_the_waker_is_inferred_from_system_calls(pt2db, db):
    clerk = db.value("SELECT tid FROM calls_view WHERE symbol = 'clerk()'")
    request = shop.requests(db)[shop.LOCKED]
    row = ask(pt2db, db, "woken-by", call=request)[0]
    assert (row.ended_by, row.evidence, row.waker_tid) == ("thread", "inferred", clerk)
    assert re.search(r"clerk\(\) > pthread_mutex_unlock", row.waker_path) and "pthread_mutex_lock" in row.call_path
    assert row.waited == pytest.approx(db.value("SELECT off_cpu_time FROM calls WHERE id = ?", request), rel=0.05)
    rows = ask(pt2db, db, "woken-by", limit=-1)
    assert {row.ended_by for row in rows if "usleep" in (row.call_path or "")} == {"timer"}
    assert all("receive(int) > write" in row.waker_path for row in rows if "clerk() > read" in (row.call_path or ""))
    assert ["customer() > write" in row.waker_path
            for row in rows if row.waker_path and "> poll" in row.call_path] == [True]
