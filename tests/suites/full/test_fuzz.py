"""Each fuzz target takes its seeds, and a fixed series of changes to them."""

import pytest

from tests.suites.fuzz.run import prepare
from tests.suites.fuzz.seeds import TARGETS
from tests.tools.runners.process import run
from tests.tools.runners.program import fixed_addresses

RUNS = {"container": 150, "pt": 3000, "bts": 5000, "jitdump": 50_000, "lists": 5000, "x86": 50_000, "elf": 5000}


@pytest.mark.parametrize("target", TARGETS)
def test_short_run(build, cases, pytestconfig, tmp_path, target):
    command, environment = prepare(target, build / "fuzz/tests/suites/fuzz", cases, tmp_path)
    result = run([*fixed_addresses(), *command, f"-seed={pytestconfig.getoption('seed')}", f"-runs={RUNS[target]}"],
                 env=environment, seconds=600)
    assert result.returncode == 0, result.stderr[-6000:]
    assert f"Done {RUNS[target]} runs" in result.stderr
