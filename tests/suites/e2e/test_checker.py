"""The checker itself: it must not pass what it did not compare, nor a database that is wrong."""

import pytest

from tests.generators.cases import ALL
from tests.tools.checker import perf
from tests.tools.checker.expected import LACKING
from tests.tools.checker.judge import GROUPS, failures, judge

NO_WITNESS, A_WITNESS = "is said to have this group", "is said to lack this group"


def failed_groups(program, case, tmp_path, **choices):
    """What each group that fails has to say."""
    (tmp_path / "checker").mkdir()
    return {step.name: step.text for step in failures(judge(program, case, tmp_path / "checker", **choices))}


def assert_only(failed, groups, saying):
    assert {group: saying in text for group, text in failed.items()} == dict.fromkeys(groups, True), failed


def test_only_real_cases_and_groups_are_said_to_be_lacking():
    assert LACKING.keys() <= GROUPS.keys() and set().union(*LACKING.values()) <= set(ALL)


def test_truth_that_has_gone(pt2db, cases, tmp_path):
    case = cases("i386").copy_to(tmp_path)
    for file in case.folder.glob("callers.*.txt"):
        file.unlink()
    assert_only(failed_groups(pt2db.path, case, tmp_path), ["stacks"], NO_WITNESS)


def test_without_perf(pt2db, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(perf, "find_perf", lambda: None)
    assert_only(failed_groups(pt2db.path, cases("i386"), tmp_path), ["times", "events"], "perf is not installed")


@pytest.mark.parametrize("has_truth, groups", [(True, ["times", "events"]),
                                               (False, ["branches", "times", "events", "stacks"])])
def test_perf_that_prints_nothing(pt2db, cases, tmp_path, monkeypatch, has_truth, groups):
    """As when a new version words its lines in another way."""
    case = cases("i386").copy_to(tmp_path)
    if not has_truth:
        (case.folder / "truth.json").unlink()
    monkeypatch.setattr(perf.Perf, "script", lambda *args: (line for line in ()))
    failed = failed_groups(pt2db.path, case, tmp_path)
    assert list(failed) == groups and NO_WITNESS in failed["events"]


def test_group_that_a_case_cannot_have(pt2db, cases, tmp_path):
    assert_only(failed_groups(pt2db.path, cases("jit"), tmp_path, has=GROUPS), ["times", "stacks"], NO_WITNESS)


def test_groups_that_a_case_is_wrongly_said_to_lack(pt2db, cases, tmp_path):
    assert_only(failed_groups(pt2db.path, cases("i386"), tmp_path, has=[]), GROUPS, A_WITNESS)
