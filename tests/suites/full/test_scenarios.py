"""perf finds in each scenario what its truth says."""

import pytest

from tests.generators.cases import SCENARIOS
from tests.generators.scenarios.make import verify_case


@pytest.mark.parametrize("name", SCENARIOS)
def test_perf_agrees(name, pytestconfig, tmp_path):
    assert verify_case(name, pytestconfig.getoption("seed"), tmp_path) == []
