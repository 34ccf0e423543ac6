"""Runs the cmocka program of each test_*.c."""

import re
from pathlib import Path

import pytest

from tests import ROOT
from tests.suites.flavours import builds
from tests.tools.runners.process import run
from tests.tools.runners.program import command_for, environment

HERE = Path(__file__).resolve().parent


@builds("plain", "asan", are_quick=True)
@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("test_*.c")))
def test_program(name, build, tmp_path, record_property):
    result = run(command_for(build / "tests/suites/unit" / name), cwd=ROOT, env=environment(tmp_path))
    passed = len(re.findall(r"\[ +OK \] ", result.stdout))
    if result.returncode or not passed:
        pytest.fail(f"exit status {result.returncode}\n{result.stdout[-1000:]}{result.stderr}", pytrace=False)
    record_property("tests", passed)
