"""The figures of each frame agree with the samples, the switches and the frames below."""

import math
from collections import defaultdict

import pytest

from tests.generators.scenarios.truth import MAX_LAG_NS, MAX_LEAD_NS
from tests.tools.checker.contract import NO_CALL, NO_RETURN
from .support import frames

SWITCHING = ["kernel-switch", "kernel-switch-kcore", "kernel-switch-tracepoint"]


def running_sums(db):
    """For each sample: the branches, instructions and cycles of its thread up to and including it."""
    latest, sums = defaultdict(lambda: (0, 0, 0)), {}
    for sample_id, thread, idle_cpu, *counts in db.execute("""
            SELECT s.id, s.thread_id, iif(t.tid = 0, s.cpu, NULL), e.name = 'branches', s.insn_count, s.cyc_count
            FROM samples s JOIN threads t ON t.id = s.thread_id JOIN selected_events e ON e.id = s.evsel_id
            ORDER BY s.id"""):
        sums[sample_id] = latest[thread, idle_cpu] = tuple(map(sum, zip(latest[thread, idle_cpu], counts)))
    return sums


@pytest.mark.parametrize("name", """bts cpu-wide cxx cyc fork-exec kernel-switch-kcore overflow power tail-calls
    thread-attach thread-default""".split())
def test_counts_are_sums_over_samples(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    sums, compared = running_sums(db), 0
    for frame, flags, call_id, return_id, *counts in db.execute(
            "SELECT id, flags, call_id, return_id, branch_count, insn_count, cyc_count FROM calls WHERE id > 0"):
        assert call_id or flags & NO_CALL, f"frame {frame} has no call_id"
        assert return_id or flags & NO_RETURN, f"frame {frame} has no return_id"
        if call_id and return_id:
            assert counts == [end - start for start, end in zip(sums[call_id], sums[return_id])], f"frame {frame}"
            compared += 1
    assert compared > 100


def true_absences(case):
    """For each tid, the times from its __switch_to away to the one back."""
    absences = defaultdict(list)
    for row in sorted(case.table("switches.tsv"), key=lambda row: int(row["switch_to_ns"])):
        old, new, time = (int(row[key]) for key in ("old_tid", "new_tid", "switch_to_ns"))
        absences[old].append([time, math.inf])
        if absences[new]:
            absences[new][-1][1] = time
    return absences


@pytest.mark.parametrize("name", SWITCHING)
def test_off_cpu_time_agrees_with_the_switches(pt2db, cases, name):
    absences, waited = true_absences(cases(name)), 0
    for frame in frames(pt2db.convert(cases(name))):
        if frame.tid == 0:
            continue
        near = [(max(start, frame.call_time), min(end, frame.return_time)) for start, end in absences[frame.tid]
                if start < frame.return_time + MAX_LAG_NS and frame.call_time < end + MAX_LEAD_NS]
        true, doubt = sum(max(end - start, 0) for start, end in near), len(near) * MAX_LAG_NS
        assert abs(frame.off_cpu_time - true) <= doubt, frame
        waited += true > doubt
    assert waited > 10


@pytest.mark.parametrize("name", SWITCHING)
def test_interrupt_time_is_that_of_the_interrupt_frames_below(pt2db, cases, name):
    below, interrupted = defaultdict(int), 0
    for frame, parent, kind, on_cpu, interrupt_time in pt2db.convert(cases(name)).execute("""
            SELECT id, parent_id, kind, return_time - call_time - off_cpu_time, interrupt_time FROM calls
            WHERE id > 0 ORDER BY id DESC"""):
        below[parent] += on_cpu if kind == "interrupt" else below[frame]
        if kind != "interrupt":
            assert interrupt_time == below[frame], f"frame {frame}"
            interrupted += interrupt_time > 0
    assert interrupted > 10


def outermost_callers(db, function):
    """For the frames of a function that were called in the trace: the roots of their trees, with how many each has."""
    return dict(db.rows("""
        SELECT root_name.symbol, count(*) FROM calls_view AS v JOIN calls AS c USING (id)
        JOIN calls AS root ON root.parent_id = 0 AND root.id > 0 AND c.id BETWEEN root.id AND root.last_descendant_id
        JOIN calls_view AS root_name ON root_name.id = root.id
        WHERE v.symbol = ? AND NOT c.flags & 1 GROUP BY 1""", function))


@pytest.mark.parametrize("function, entry", [
    ("read_byte", "reader_main"), ("walk_tree", "walker_main"), ("compare_slowly", "sorter_main"),
    ("resume", "_start")])
def test_a_resumed_coroutine_has_all_its_callers_back(pt2db, cases, function, entry):
    assert outermost_callers(pt2db.convert(cases("coroutines")), function).keys() == {entry}


def test_a_forked_child_is_within_its_parents_frames(pt2db, cases):
    db = pt2db.convert(cases("fork-exec"))
    assert db.value("SELECT count(DISTINCT tid) FROM calls_view WHERE symbol = 'execute'") == 5
    assert outermost_callers(db, "execute").keys() == {"_start"}


@pytest.mark.parametrize("name", ["overflow", "lost-aux", "snapshot-cpu", "missing-binary"])
def test_no_frame_lasts_across_a_hole(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    assert db.value("SELECT count(*) FROM errors WHERE sample_id > 0") > 5
    assert db.rows("""SELECT c.id, e.id FROM errors e JOIN calls c ON c.thread_id = e.thread_id
                      WHERE c.call_id BETWEEN 1 AND e.sample_id AND c.return_id > e.sample_id""") == []


def test_a_frame_lasts_across_missing_code_if_every_return_is_in_the_trace(pt2db, cases):
    db = pt2db.convert(cases("missing-noretcomp"))
    assert db.value("SELECT count(*) FROM errors") > 5
    assert db.column("SELECT flags FROM calls_view WHERE symbol = 'main'") == [""]


@pytest.mark.parametrize("name", [*SWITCHING, "kernel-task"])
def test_a_stack_survives_being_switched_out_and_migrated(pt2db, cases, name):
    db, true = pt2db.convert(cases(name)), cases(name).walk
    tid = max({row["tid"] for row in true if row["from_symbol"].startswith("sched_yield+")},
              key=lambda tid: len({row["cpu"] for row in true if row["tid"] == tid}))
    assert len({row["cpu"] for row in true if row["tid"] == tid}) > 1
    own = [frame for frame in frames(db) if frame.tid == int(tid)]
    assert [frame.function for frame in own].count("main") == 1
    waits = [frame for frame in own if frame.function == "nanosleep" and not frame.flags]
    assert waits and all(frame.off_cpu_time > 0 for frame in waits)


def test_a_program_is_not_the_caller_of_the_exec_that_started_it(pt2db, cases):
    roots = [frame.function for frame in frames(pt2db.convert(cases("kernel-task"))) if not frame.depth]
    assert roots == ["entry_SYSCALL_64", "_start"]


def test_a_frame_has_its_parents_command(pt2db, cases):
    db = pt2db.convert(cases("fork-exec"))
    assert db.value("SELECT count(DISTINCT comm_id) FROM calls WHERE id > 0") > 5
    assert db.rows("SELECT c.id FROM calls c JOIN calls p ON p.id = c.parent_id AND p.id > 0 "
                   "WHERE c.comm_id <> p.comm_id") == []
