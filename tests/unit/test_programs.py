"""Runs the cmocka program of each test_*.c."""

import re
from pathlib import Path

import pytest

from ..common.flavours import builds
from ..common.process import run
from ..common.program import command_for, environment

HERE = Path(__file__).resolve().parent


@builds("plain", "asan", are_quick=True)
@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("test_*.c")))
def test_program(name, build, tmp_path, record_property):
    result = run(command_for(build / "tests/unit" / name), cwd=HERE.parent.parent, env=environment(tmp_path))
    passed = len(re.findall(r"\[ +OK \] ", result.stdout))
    if result.returncode or not passed:
        pytest.fail(f"exit status {result.returncode}\n{result.stdout[-1000:]}{result.stderr}", pytrace=False)
    record_property("tests", passed)
