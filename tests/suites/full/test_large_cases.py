"""The checker, on programs that we did not write and on a benchmark."""

import pytest

from tests.generators.cases import SYSTEM_PROGRAMS
from tests.suites.e2e.support import assert_passes_checker


@pytest.mark.parametrize("name", ["bench-calls", *SYSTEM_PROGRAMS])
def test_case(pt2db, cases, name):
    assert_passes_checker(pt2db, cases(name))
