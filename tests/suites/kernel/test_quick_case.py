"""The one case that `make test-full` has time for, which also shows that the checker can fail."""

from tests.generators.vmpt.cases import QUICK
from tests.tools.kernel_checker.judge import Judgement
from .support import assert_surveys_alike, assert_true, emulated_case


def test_quick_case(pt2db, pytestconfig, build):
    case = emulated_case(pytestconfig, pt2db, QUICK)
    assert_true(case, pt2db.convert(case))
    assert_surveys_alike(pt2db, build, case)
    a_tenth = pt2db.convert(case, "--time", "10%/1")
    assert {"lost branches", "a silent loss"} <= set(Judgement(a_tenth, case.folder).shortfalls)
