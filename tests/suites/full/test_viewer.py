"""perf's exported-sql-viewer.py on our databases.  Each test leaves a screenshot, viewer.png, in its folder."""

import json
import sys
from pathlib import Path

import pytest

from tests.suites.e2e.support import assert_same, assert_same_groups, grouped
from tests.tools.runners.process import run
from tests.tools.runners.program import environment

DRIVER = Path(__file__).with_name("viewer_driver.py")
GRAPH, TREE = "Context-Sensitive Call Graph", "Call Tree"
PERF_RELATIONS = """selected_events machines threads comms comm_threads dsos symbols branch_types samples call_paths
    calls context_switches ptwrite cbr machines_view threads_view comm_threads_view dsos_view symbols_view samples_view
    call_paths_view calls_view context_switches_view ptwrite_view cbr_view mwait_view pwre_view exstop_view pwrx_view
    power_events_view""".split()


def view(pt2db, db, *step):
    arguments = [json.dumps(word) if isinstance(word, dict) else str(word) for word in step]
    result = run([sys.executable, "-B", DRIVER, db.path, *arguments], cwd=pt2db.scratch,
                 env={**environment(pt2db.home), "QT_QPA_PLATFORM": "offscreen", "XDG_RUNTIME_DIR": str(pt2db.home)})
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    return json.loads(result.stdout)


def named(rows, name):
    for row in rows:
        if row["Call Path"] == name:
            yield row
        yield from named(row["children"], name)


def ends_of(row):
    return [end.split()[0] for end in row["Branch"].split(" -> ")]


def test_call_graph(pt2db, cases):
    case = cases("needle")
    command, = view(pt2db, pt2db.convert(case), "tree", GRAPH, 10)
    (tid, truth), = case.threads.items()
    thread, = command["children"]
    assert (command["Call Path"], thread["Call Path"]) == ("needle", f"{tid}:{tid}")
    assert sum(int(row["Insn Cnt"]) for row in thread["children"]) == pytest.approx(truth["instructions"], rel=0.001)
    request, = named([thread], "handle_request")
    assert {row["Call Path"]: row["Count"] for row in [request, *request["children"]] if "[" not in row["Call Path"]
            } == dict.fromkeys(["handle_request", "validate", "insert", "write_log"], "2000")
    sleep, = named([request], "wait_for_disk")
    assert sleep["Count"] == "1" and float(sleep["Time (%)"]) > 80


def test_call_tree(pt2db, cases):
    case = cases("needle")
    requests = list(named(view(pt2db, pt2db.convert(case), "tree", TREE, 7), "handle_request"))
    by_time = sorted(range(1, 2001), key=lambda number: -int(requests[number - 1]["Time (ns)"]))
    assert len(requests) == 2000 and set(by_time[:3]) == {needle["request"] for needle in case.truth["needles"]}


@pytest.mark.parametrize("report", [GRAPH, TREE])
def test_find(pt2db, cases, report):
    rows = view(pt2db, pt2db.convert(cases("needle")), "find", report, "rehash")
    assert [row["Call Path"] for row in rows[-4:]] == ["main", "handle_request", "insert", "rehash"]


def test_all_branches(pt2db, cases):
    case = cases("kernel-switch")
    shown = grouped(view(pt2db, pt2db.convert(case), "branches"), lambda row: row["CPU"],
                    lambda row: (row["TID"], *ends_of(row)))
    assert_same_groups(grouped(case.walk, lambda row: row["cpu"], lambda row: (row["tid"], row["from"], row["to"])),
                       shown)


def test_selected_branches(pt2db, cases):
    case = cases("kernel-switch")
    tid = case.walk[0]["tid"]
    rows = view(pt2db, pt2db.convert(case), "branches", {"TIDs:": tid})
    assert_same([[row["from"], row["to"]] for row in case.walk if row["tid"] == tid], list(map(ends_of, rows)))


def test_top_calls(pt2db, cases):
    case = cases("needle")
    rows = view(pt2db, pt2db.convert(case), "top_calls", {"Symbols:": "handle_request", "Record limit:": "5000"})
    in_order = sorted(row["Call Time"] for row in rows)
    assert {in_order.index(row["Call Time"]) + 1 for row in rows[:3]} == {
        needle["request"] for needle in case.truth["needles"]}


def test_time_chart(pt2db, cases):
    case = cases("kernel-switch")
    bars = view(pt2db, pt2db.convert(case), "time_chart")
    for cpu, true in grouped(case.table("switches.tsv"), lambda row: row["cpu"]).items():
        assert [bar for bar in bars[cpu] if bar[0] in {int(row["in_ns"]) for row in true}] == [
            [int(row["in_ns"]), int(row["new_tid"])] for row in true]


def test_table_windows(pt2db, cases):
    db = pt2db.convert(cases("power"))
    for name, rows in view(pt2db, db, "tables", *PERF_RELATIONS, "errors", "source_lines").items():
        stored = db.execute(f"SELECT * FROM {name} ORDER BY 1")
        columns = [column[0] for column in stored.description]
        assert_same([dict(zip(columns, row)) for row in stored], rows, name)


def steps_for(db, sql):
    """SQLite's own count of its work, which the load of the machine does not change."""
    thousands = []
    db.set_progress_handler(lambda: thousands.append(1), 1000)
    db.rows(sql)
    return 1000 * len(thousands)


def test_no_window_reads_a_big_relation_whole(pt2db, cases):
    """Reading all of `calls` takes some 40 steps a row.  Only top calls without a filter has to."""
    db = pt2db.convert(cases("bench-calls"))
    for step in (("tree", GRAPH, 8), ("tree", TREE, 6), ("find", GRAPH, "sqlite3_step"), ("find", TREE, "sqlite3_step"),
                 ("branches", {"Time ranges:": "100us-200us"}), ("top_calls", {"Symbols:": "sqlite3_step"}),
                 ("time_chart",), ("tables", "samples_view", "calls_view")):
        assert view(pt2db, db, *step)
    calls = db.value("SELECT max(id) FROM calls")
    for sql in set((pt2db.scratch / "viewer.sql").read_text().splitlines()):
        assert steps_for(db, sql) < 10 * calls, sql
