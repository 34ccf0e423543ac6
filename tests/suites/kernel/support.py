"""Makes a case of the emulated machine, converts it and judges it."""

import pytest

from tests.generators.case import Case
from tests.generators.vmpt.cases import CASES, add_node, has_whole_node
from tests.generators.vmpt.machine import why_unavailable
from tests.generators.vmpt.make import get_case
from tests.suites.e2e.surveys import Whole, convert_in_pieces
from tests.tools.kernel_checker.judge import Judgement


def emulated_case(config, pt2db, name):
    if reason := why_unavailable():
        pytest.skip(reason)
    if CASES[name].install is add_node and not has_whole_node():
        pytest.skip("it needs a node that is one binary, as those of nodejs.org are")
    root = config.getoption("cases")
    return Case(get_case(root / "vmpt", name, config.getoption("seed"), pt2db.path))


def assert_surveys_alike(pt2db, build, case):
    for size, surveys in (0, [(10_000, "-j2"), (300, "-j1")]), (5000, [(1_000_000, "-j3")]):
        whole = Whole(convert_in_pieces(pt2db, build, case, size, "--calls-only"))
        for threshold, jobs in surveys:
            whole.assert_surveyed(convert_in_pieces(pt2db, build, case, size, f"--survey={threshold}", jobs), threshold)


def assert_true(case, db):
    judgement = Judgement(db, case.folder)
    if judgement.shortfalls:
        pytest.fail("\n".join([", ".join(judgement.shortfalls), judgement.summary, *judgement.places]), pytrace=False)
