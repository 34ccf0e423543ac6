"""The checker, on the benchmarks that take it minutes."""

import pytest

from tests.suites.e2e.support import assert_passes_checker


@pytest.mark.parametrize("name", ["bench-threads", "bench-calls-10x"])
def test_case(pt2db, cases, name):
    assert_passes_checker(pt2db, cases(name))
