"""The checker itself: it must not pass what it did not compare, nor a database that is wrong."""

import sqlite3
from contextlib import closing

import pytest

from tests.generators.cases import ALL
from tests.tools.checker import perf
from tests.tools.checker.expected import LACKING
from tests.tools.checker.judge import GROUPS, failures, judge, run_groups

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


@pytest.mark.parametrize("name", ["cxx", "tricks"])
def test_one_wrong_stack_among_thousands(pt2db, cases, tmp_path, name):
    """The truth is changed, as if the last CALL but ten had been made from within another."""
    case = cases(name).copy_to(tmp_path)
    file, = case.folder.glob("callers.*.txt")
    lines = file.read_text().splitlines(True)
    address, outer, live = lines[-10].split()
    lines[-10] = f"{address} {int(outer, 16) + 1:x} {live}\n"
    file.write_text("".join(lines))
    assert_only(failed_groups(pt2db.path, case, tmp_path, groups=["stacks"]), ["stacks"], "stacks right")


@pytest.mark.parametrize("change, saying", [
    ("UPDATE changed SET call_id = 0 WHERE id = (SELECT max(id) FROM calls WHERE kind = 'call')", "1 CALLs lack one"),
    ("UPDATE symbols SET name = 'roll@plt' WHERE name = 'roll'", "a stub or thunk gets no frame")])
def test_a_call_without_its_proper_frame(pt2db, cases, change, saying):
    case = cases("i386")
    path = pt2db.convert(case).path
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"""CREATE TABLE changed AS SELECT * FROM calls; {change};
                             DROP VIEW calls; CREATE VIEW calls AS SELECT * FROM changed""")
    step, = run_groups(["calls"], None, case, path, pt2db.home)
    assert step.outcome == "FAIL" and saying in step.text


def test_trace_that_ends_within_a_thunk(pt2db, cases, tmp_path):
    """With this seed the interrupt that stops tracing arrives there."""
    assert failed_groups(pt2db.path, cases("kernel-switch-kcore", seed=4), tmp_path) == {}
