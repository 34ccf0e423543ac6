"""Each query's answer, against the truth of a case or against Python's own sums over single calls and samples."""

import json
import math
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests import ROOT
from .support import branches, grouped, samples

QUERIES = sorted((ROOT / "queries").glob("*.sql"))
JUMP, CALL, CONDITIONAL = 1, 3, 9


def ask(pt2db, db, query, **arguments):
    words = [f"{name}={value}" for name, value in arguments.items()]
    text = pt2db.output("query", db.path, query, *words, "--format=json")
    return [SimpleNamespace(**row) for row in json.loads(text)]


def read_calls(db):
    """Every frame by id, with its function, its tid, its parent and its children."""
    names = dict(db.rows("SELECT p.id, s.name FROM call_paths p JOIN symbols s ON s.id = p.symbol_id"))
    tids = dict(db.rows("SELECT id, tid FROM threads"))
    cursor = db.execute("SELECT * FROM calls WHERE id > 0 ORDER BY id")
    calls = {row[0]: SimpleNamespace(**{column[0]: value for column, value in zip(cursor.description, row)})
             for row in cursor}
    for call in calls.values():
        call.function, call.tid, call.children = names[call.call_path_id], tids[call.thread_id], []
        call.elapsed, call.parent = call.return_time - call.call_time, calls.get(call.parent_id)
        call.caller = call.parent.function if call.parent else "unknown"
        if call.parent:
            call.parent.children.append(call)
    return calls


def of(calls, function):
    return [call for call in calls.values() if call.function == function]


def own(call, column):
    return getattr(call, column) - sum(getattr(child, column) for child in call.children)


def stack(call):
    return stack(call.parent) + [call] if call else []


def subtree(call):
    return [call] + [below for child in call.children for below in subtree(child)]


def sums(items, key, value):
    totals = Counter()
    for item in items:
        totals[key(item)] += value(item)
    return totals


def is_falling(values):
    return values == sorted(values, reverse=True)


@pytest.fixture
def needle(pt2db, cases):
    return pt2db.convert(cases("needle"))


def test_three_commands_find_each_needle(pt2db, cases, needle):
    planted = {found["request"]: found["function"] for found in cases("needle").truth["needles"]}
    requests = [call.id for call in of(read_calls(needle), "handle_request")]
    slowest = {requests.index(row.id) + 1: row.id
               for row in ask(pt2db, needle, "slowest-calls", function="handle_request")[:3]}
    assert slowest.keys() == planted.keys()
    for request, function in planted.items():
        first = ask(pt2db, needle, "why-slow", call=slowest[request])[0]
        assert function in first.call_path.split(" > ")
        assert first.cause == ("off-cpu" if function == "wait_for_disk" else "code")


def test_summary(pt2db, cases, needle):
    thread, = cases("needle").threads.values()
    row, = ask(pt2db, needle, "summary")
    assert (row.command, row.trace, row.threads, row.markers, row.holes, row.verdict) == (
        cases("needle").truth["command"], "Intel PT", 1, 2000, 0, "nothing was lost")
    assert (row.branches, row.calls) == (len(branches(needle)), len(read_calls(needle)))
    assert row.instructions == pytest.approx(thread["instructions"], rel=1e-3)


def test_holes(pt2db, cases):
    db = pt2db.convert(cases("overflow"))
    row, = ask(pt2db, db, "holes")
    assert (row.kind, row.occurrences) == ("overflow", cases("overflow").truth["overflows"]) and row.remedy
    assert "incomplete (overflow)" in ask(pt2db, db, "summary")[0].verdict


def test_functions(pt2db, needle):
    calls, rows = read_calls(needle).values(), ask(pt2db, needle, "functions", limit=-1)
    for column, value in (("self", lambda call: own(call, "elapsed")), ("calls", lambda call: 1),
                          ("instructions", lambda call: own(call, "insn_count"))):
        assert (sums(rows, lambda row: row.function, lambda row: getattr(row, column))
                == sums(calls, lambda call: call.function, value))
    assert is_falling([row.self for row in rows]) and sum(row.share for row in rows) == pytest.approx(100, abs=1)
    row, = ask(pt2db, needle, "functions", by="calls", match="sert", limit=1)
    assert (row.function, row.calls) == ("insert", 8000)


def test_callers_and_callees(pt2db, needle):
    calls = read_calls(needle)
    rows = ask(pt2db, needle, "callers", function="insert")
    assert {row.caller: row.calls for row in rows} == {"main": 6000, "handle_request": 2000}
    assert {row.caller: row.total for row in rows} == sums(of(calls, "insert"), lambda c: c.caller, lambda c: c.elapsed)
    rows = {row.callee: row for row in ask(pt2db, needle, "callees", function="handle_request")}
    for name in ("validate", "insert", "write_log"):
        times = [call.elapsed for call in of(calls, name) if call.caller == "handle_request"]
        assert (rows[name].calls, rows[name].total, rows[name].max) == (2000, sum(times), max(times))


def test_latency_and_slowest_calls(pt2db, needle):
    requests = of(read_calls(needle), "handle_request")
    times, rows = sorted(call.elapsed for call in requests), ask(pt2db, needle, "latency", function="handle_request")
    assert (rows[0].measure, rows[0].calls) == ("count", 2000)
    assert {row.measure: row.elapsed for row in rows[1:6]} == {
        "min": times[0], "max": times[-1], **{f"p{p}": times[math.ceil(p * 20) - 1] for p in (50, 90, 99)}}
    assert {row.elapsed: row.calls for row in rows[6:] if row.calls} == Counter(1 << t.bit_length() for t in times)
    assert all(bool(row.histogram) == bool(row.calls) for row in rows[6:])
    assert ([row.id for row in ask(pt2db, needle, "slowest-calls", function="handle_request", limit=50)]
            == [call.id for call in sorted(requests, key=lambda call: (-call.elapsed, -call.insn_count))[:50]])


def time_by_path(top):
    spent = Counter()
    for call in subtree(top):
        path = " > ".join(frame.function for frame in stack(call)[top.depth:])
        spent[path, True] += own(call, "off_cpu_time")
        spent[path, False] += own(call, "elapsed") - own(call, "off_cpu_time")
    return spent


@pytest.mark.parametrize("function", ["handle_request", "insert", "main"])
def test_why_slow(pt2db, needle, function):
    """insert has two callers, and main has no other call."""
    *others, slowest = sorted(of(read_calls(needle), function), key=lambda call: (call.elapsed, call.insn_count))
    peers = others[(len(others) - 25) // 2:][:25]
    typical = sum(map(time_by_path, peers), Counter())
    extra = {key: time - typical[key] // 25 for key, time in time_by_path(slowest).items()}
    rows = ask(pt2db, needle, "why-slow", call=slowest.id, limit=-1, min_share=0)
    assert sums(rows, lambda row: (row.call_path, row.cause == "off-cpu"), lambda row: row.extra) == {
        key: time for key, time in extra.items() if time > 0}
    assert is_falling([row.extra for row in rows])


def test_why_slow_without_time(pt2db, cases):
    db = pt2db.convert(cases("needle"), "--itrace=Zb")
    first = [ask(pt2db, db, "why-slow", call=row.id)[0].call_path
             for row in ask(pt2db, db, "slowest-calls", function="handle_request", limit=2)]
    assert first[0] == "handle_request > validate > checksum"
    assert first[1].startswith("handle_request > insert > rehash")


def test_call_tree(pt2db, needle):
    calls = read_calls(needle)
    top, = of(calls, "main")
    wanted = [call for call in subtree(top) if call.depth <= top.depth + 2][:20000]
    assert ([(row.id, row.start, row.elapsed, row.function)
             for row in ask(pt2db, needle, "call-tree", call=top.id, depth=2, limit=20000)]
            == [(call.id, call.call_time - top.call_time, call.elapsed, "  " * (call.depth - top.depth) + call.function)
                for call in wanted])
    assert [row.id for row in ask(pt2db, needle, "call-tree", depth=99, min_elapsed="0.05ms", limit=-1)] == [
        call.id for call in calls.values() if call.elapsed >= 50000 or not call.parent]


@pytest.mark.parametrize("name", ["cpu-wide", "overflow", "kernel-switch"])
def test_stack_at_and_last_calls(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    calls = list(read_calls(db).values())
    for time in [call.call_time + step for call in calls[::len(calls) // 6] for step in (0, 1)]:
        rows = ask(pt2db, db, "stack-at", time=f"{time // 10**9}.{time % 10**9:09}")
        assert {row.id for row in rows if row.since < row.elapsed} == {
            call.id for call in calls if call.call_time <= time < call.return_time}
    last = [call for thread in grouped(calls, lambda call: call.thread_id).values() for call in thread[-5:]]
    assert sorted((row.id, row.state == "open") for row in ask(pt2db, db, "last-calls", limit=5)) == sorted(
        {(frame.id, bool(frame.flags & 2)) for call in last for frame in stack(call)})


@pytest.mark.parametrize("name", ["needle", "kernel-switch"])
def test_waits(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    calls = read_calls(db).values()
    rows = ask(pt2db, db, "off-cpu", limit=-1)
    assert rows and sums(rows, lambda row: (row.tid, row.call_path), lambda row: row.off_cpu) == sums(
        calls, lambda call: (call.tid, " > ".join(frame.function for frame in stack(call))),
        lambda call: own(call, "off_cpu_time"))
    for query, kind, count in (("syscalls", "syscall", "calls"), ("interrupts", "interrupt", "interrupts")):
        rows, frames = ask(pt2db, db, query, limit=-1), [call for call in calls if call.kind == kind]
        for column, value in ((count, lambda call: 1), ("total", lambda call: call.elapsed)):
            assert rows and (sums(rows, lambda row: (row.tid, row.function), lambda row: getattr(row, column))
                             == sums(frames, lambda call: (call.tid, call.caller), value))


def test_the_sleep_is_the_longest_wait(pt2db, cases, needle):
    (tid, thread), = cases("needle").threads.items()
    assert "wait_for_disk" in ask(pt2db, needle, "off-cpu", tid=tid)[0].call_path
    assert sum(row.calls for row in ask(pt2db, needle, "syscalls", tid=tid, limit=-1)) == thread["syscalls"]


def test_markers(pt2db, cases, needle):
    times = [sample.time for sample in samples(needle) if sample.event == "ptwrite"]
    assert [(row.value, row.next_value, row.elapsed) for row in ask(pt2db, needle, "markers", by="time", limit=-1)] == [
        (n, n + 1, times[n] - times[n - 1]) for n in range(1, 2000)]
    assert {row.value for row in ask(pt2db, needle, "markers", limit=3)} == {
        found["request"] for found in cases("needle").truth["needles"]}
    assert [row.elapsed for row in ask(pt2db, needle, "markers", **{"from": 5, "to": "0x10"})] == [times[15] - times[4]]


def test_annotate_and_coverage(pt2db, needle):
    listing = ask(pt2db, needle, "annotate", function="write_log")
    assert listing[0].runs == 2000 and all("needle.c:" in row.source for row in listing)
    assert [row.runs for row in listing if row.instruction.startswith("call")] == [1]
    assert [(row.instruction[:4], row.target) for row in listing if row.target] == [("call", "wait_for_disk")]

    listing = [row for row in ask(pt2db, needle, "annotate", function="checksum")
               if row.runs or not row.instruction.startswith("nop")]
    calls = of(read_calls(needle), "checksum")
    assert sum(row.runs for row in listing) == sum(own(call, "insn_count") for call in calls)
    gaps = grouped((at for at, row in enumerate(listing) if not row.runs),
                   lambda at: sum(row.runs for row in listing[:at]))
    rows = ask(pt2db, needle, "coverage", function="checksum")   # no request is empty
    assert rows and {row.address: row.never_ran for row in rows} == {
        listing[gap[0]].address: len(gap) for gap in gaps.values()}
    assert rows[0].covered == pytest.approx(100 * sum(row.runs > 0 for row in listing) / len(listing), abs=0.01)
    assert is_falling([row.never_ran for row in ask(pt2db, needle, "coverage")])


def test_branch_bias_and_loops(pt2db, needle):
    taken = branches(needle)
    rows = ask(pt2db, needle, "branch-bias", limit=-1)
    assert {row.address: row.taken for row in rows if row.taken} == Counter(
        branch.ip for branch in taken if branch.branch_type & ~0x200 == CONDITIONAL)
    assert is_falling([min(row.taken, row.not_taken) for row in rows])
    assert ask(pt2db, needle, "branch-bias", function="checksum")[0].not_taken == 2000   # each call's loop ends once

    assert {row.address: row.jumps_back for row in ask(pt2db, needle, "loops", limit=-1)} == Counter(
        b.to_ip for b in taken if b.branch_type in (JUMP, CONDITIONAL) and b.to_ip <= b.ip and b.symbol == b.to_symbol)
    rows = ask(pt2db, needle, "loops", function="main", limit=2)
    assert [(row.entries, row.rounds) for row in rows] == [(1, 6000), (1, 2000)]


def test_indirect_targets(pt2db, cases):
    """Each op_ function ends by jumping through a table."""
    db = pt2db.convert(cases("tail-calls"))
    rows = ask(pt2db, db, "indirect-targets", function="op_add")
    assert len(rows) > 3 and {row.target: row.taken for row in rows} == Counter(
        b.to_symbol for b in branches(db) if b.symbol == "op_add" and b.branch_type == JUMP)
    assert {(row.kind, row.targets) for row in rows} == {("jump", len(rows))}


def test_ipc(pt2db, needle):
    calls = of(read_calls(needle), "checksum")
    instructions, cycles = (sum(own(call, column) for call in calls) for column in ("insn_count", "cyc_count"))
    row, = ask(pt2db, needle, "ipc", function="checksum")
    assert (row.instructions, row.cycles) == (instructions, cycles)
    assert row.ipc == pytest.approx(instructions / cycles, abs=0.01)


def test_compare(pt2db, cases, needle):
    other = pt2db.convert(cases("ptwrite"))
    change = sums(read_calls(needle).values(), lambda call: call.function, lambda call: own(call, "elapsed"))
    change.subtract(sums(read_calls(other).values(), lambda call: call.function, lambda call: own(call, "elapsed")))
    rows = ask(pt2db, needle, "compare", other=other.path, limit=-1)
    assert sums(rows, lambda row: row.function, lambda row: row.change) == change
    assert is_falling([abs(row.change) for row in rows])
    assert ask(pt2db, needle, "compare", other=needle.path) == []
    rows = ask(pt2db, needle, "compare", other=pt2db.convert(cases("bts")).path)
    assert rows[0].change is None and is_falling([abs(row.insn_change) for row in rows])


def test_a_function_goes_by_three_names(pt2db, cases):
    db = pt2db.convert(cases("cxx"))
    answers = [ask(pt2db, db, "callers", function=name)
               for name in ("operator new(unsigned long)", "operator new", "_Znwm")]
    assert answers[0] and answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("name, short", [
    ("a::f(void (*)(int), char) const", "a::f"), ("(anonymous namespace)::g(int)", "(anonymous namespace)::g"),
    ("f(int)::{lambda()#1}::operator()() const", "f(int)::{lambda()#1}::operator()"), ("f(int)@plt", None),
    ("(anonymous namespace)::g", None), ("odd(((", None), ("odd)))(", None)])
def test_names_without_parameters(name, short):
    with closing(sqlite3.connect(":memory:")) as db:
        for path in sorted((QUERIES[0].parents[1] / "schema").glob("*.sql")):
            db.executescript(path.read_text())
        db.execute("INSERT INTO symbols (id, name, raw_name, function_id) VALUES (1, ?, '_Z', 1)", (name,))
        found = {found for found, in db.execute("SELECT name FROM function_names")} - {name, "_Z"}
    assert found == {short} if short else found <= {"odd"}


def test_the_files_run_in_plain_sqlite(pt2db, cases, needle):
    other = pt2db.convert(cases("ptwrite"))
    needle.execute("ATTACH ? AS other", (str(other.path),))
    slowest = ask(pt2db, needle, "slowest-calls", function="handle_request")[0]
    values = {"function": "handle_request", "call": slowest.id, "time": slowest.call_time, "other": other.path,
              "other_call": ask(pt2db, needle, "blame", call=slowest.id)[0].typical_id,
              "from": "validate", "to": "insert"}
    for path in QUERIES:
        text = path.read_text()
        arguments = {name: value for name, value in values.items() if re.search(rf"--   {name} \[\w+, required]", text)}
        cursor = needle.execute(text, defaultdict(lambda: None, arguments))
        rows = ask(pt2db, needle, path.stem, **arguments)
        assert [pytest.approx(tuple(vars(row).values())) for row in rows] == list(cursor)
        declared = re.findall(r"^--   (\w+) \[", text.split("Columns:")[1], re.M)
        assert [column[0] for column in cursor.description] == declared, path.name


@pytest.mark.parametrize("name", ["kernel-switch", "vm-time", "jit"])
def test_totals_count_the_true_branches(pt2db, cases, name):
    rows = ask(pt2db, pt2db.convert(cases(name)), "totals", limit=-1)
    taken = Counter(row["from_symbol"].partition("+")[0] for row in cases(name).walk if int(row["from"], 16))
    assert +sums(rows, lambda row: row.function, lambda row: row.branches) == taken


def test_totals_agree_with_frames_where_no_stub_is_between(pt2db, needle):
    listed, calls = ask(pt2db, needle, "totals", limit=-1), read_calls(needle)
    rows = {row.function: row for row in listed}
    for function in ("handle_request", "validate", "checksum", "insert", "rehash"):
        row, its = rows[function], of(calls, function)
        assert (row.entries, row.instructions, row.self, row.total) == (
            len(its), sum(own(call, "insn_count") for call in its), sum(call.self_time for call in its),
            sum(call.elapsed for call in its))
    assert rows["nanosleep@plt"].entries == rows["nanosleep"].entries == 1 and rows["[syscall]"].self > 0
    assert is_falling([row.instructions for row in listed])
