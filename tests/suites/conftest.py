"""The options and fixtures of all tests, and the line that sums them up."""

import gc
import json
from collections import Counter
from pathlib import Path

import pytest

from tests.generators.cases import get_case
from tests.tools.runners.program import Program

# Tests hold rows by the hundred thousand, which the usual threshold has Python walk again and again.
gc.set_threshold(1_000_000)


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=Path("build"), help="make's BUILD folder")
    parser.addoption("--cases", type=Path, help="where generated cases are kept (BUILD/cases)")
    parser.addoption("--seed", type=int, default=1, help="of the generated cases")
    parser.addoption("--tally", type=Path, help="a file that carries the closing line's counts from run to run")


def pytest_configure(config):
    """The path is made absolute, since a test may change its folder."""
    config.option.cases = (config.option.cases or config.option.build / "cases").resolve()


@pytest.fixture
def flavour():
    """Which build a test gets, unless it asks for others with flavours.builds()."""
    return "plain"


@pytest.fixture
def build(pytestconfig, flavour):
    folder = pytestconfig.getoption("build").resolve()
    return folder if flavour == "plain" else folder / flavour


@pytest.fixture
def pt2db(build, tmp_path):
    with Program(build / "pt2db", tmp_path) as program:
        yield program


@pytest.fixture(scope="session")
def cases(pytestconfig):
    """A function from a name to its Case, which is generated on first use."""
    root = pytestconfig.getoption("cases")
    return lambda name, seed=pytestconfig.getoption("seed"): get_case(root, name, seed)


def pytest_unconfigure(config):
    """A test that ran a cmocka program counts as all the tests in it."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or not reporter.stats or hasattr(config, "workerinput"):
        return
    reports, tally = reporter.stats, config.getoption("tally")
    counts = Counter(passed=sum(dict(report.user_properties).get("tests", 1) for report in reports.get("passed", ())),
                     failed=len(reports.get("failed", []) + reports.get("error", [])),
                     skipped=len(reports.get("skipped", [])))
    if tally:
        counts.update(json.loads(tally.read_text()) if tally.exists() else {})
        tally.write_text(json.dumps(counts))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
