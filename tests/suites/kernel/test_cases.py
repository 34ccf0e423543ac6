"""All other cases of the emulated machine."""

import pytest

from tests.generators.vmpt.cases import CASES, QUICK
from tests.suites.e2e.support import messages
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
