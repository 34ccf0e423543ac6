"""All other cases of the emulated machine."""

from types import SimpleNamespace

import pytest

from tests.generators.vmpt.cases import CASES, QUICK
from tests.suites.e2e.pictures import changed_copy
from tests.suites.e2e.support import messages
from tests.suites.e2e.test_queries import ask
from .support import assert_surveys_alike, assert_true, emulated_case


@pytest.mark.parametrize("name", [name for name in CASES if name != QUICK])
def test_case(pt2db, pytestconfig, build, name):
    case = emulated_case(pytestconfig, pt2db, name)
    db = pt2db.convert(case)
    assert_true(case, db)
    assert ("read after the recording" in messages(db, "doubtful-code")) == CASES[name].runs_pt2db
    assert_surveys_alike(pt2db, build, case)


def test_a_snapshot_on_request_holds_the_slow_call(pt2db, pytestconfig):
    case = emulated_case(pytestconfig, pt2db, "linux-slow-request")
    assert (case.folder / "answer").read_text() == "ack\n"
    survey = pt2db.convert(case, "--survey=20ms")
    assert survey.column("SELECT symbol FROM calls_view WHERE symbol IN ('handle_request', 'wait_for_disk')") == [
        "handle_request", "wait_for_disk"]


@pytest.mark.parametrize("name", ["linux-events", "linux-events-user"])
def test_samples_of_the_real_kernel_join_the_trace(pt2db, pytestconfig, name):
    """Each thread of the ring writes 100 times, and so wakes the next.  The tracepoints are the referees."""
    db = pt2db.convert(emulated_case(pytestconfig, pt2db, name))
    paths = dict(db.rows("""SELECT value, group_concat(DISTINCT name) FROM tracepoint_fields
                            JOIN samples ON id = sample_id JOIN call_path_names USING (call_path_id)
                            WHERE tracepoint = 'raw_syscalls:sys_enter' AND field = 'id' AND name GLOB '* run *'
                            GROUP BY 1"""))
    assert "run > receive > read" in paths[0] and "write" not in paths[0] and "hand_to > write" in paths[1]
    rows = [row for row in ask(pt2db, db, "woken-by", limit=-1) if "run > receive" in (row.call_path or "")
            and row.ended_by != "scheduler"]
    assert len(rows) > 250 and {row.evidence for row in rows} == {"tracepoint"}
    assert all("hand_to > write" in row.waker_path for row in rows)

    copy = changed_copy(db, "UPDATE selected_events SET name = 'other' WHERE name GLOB 'sched:*'")
    guessed = {row.time: row for row in ask(pt2db, SimpleNamespace(path=copy), "woken-by", limit=-1)}
    assert {guessed[row.time].evidence for row in rows} == {"inferred" if "user" in name else "kernel trace"}
    assert sum(guessed[row.time].waker_tid == row.waker_tid for row in rows) > 0.95 * len(rows)
