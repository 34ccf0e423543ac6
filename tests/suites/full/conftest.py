"""The recording that the manual's example and the notebook share."""

import pytest

from tests.tools.demo.redis import SERVER, redis_case


@pytest.fixture
def redis(pytestconfig):
    """Its folder."""
    if not SERVER.exists():
        pytest.skip("needs the package redis-tools")
    return redis_case(pytestconfig.getoption("cases"), pytestconfig.getoption("seed"))
