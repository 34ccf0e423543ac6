"""Runs each test of this suite for every pin, and for every sample of it if the test asks for one."""

import pytest

from tests.tools.pin.pin import all_pins


def pytest_generate_tests(metafunc):
    if "sample_name" in metafunc.fixturenames:
        metafunc.parametrize("pin, sample_name", [pytest.param(pin, name, id=f"{pin.version}-{name}")
                                                  for pin in all_pins() for name in pin.interface["samples"]])
    elif "pin" in metafunc.fixturenames:
        metafunc.parametrize("pin", all_pins(), ids=lambda pin: pin.version)


@pytest.fixture
def samples(pin, tmp_path):
    """The folder of the pin's samples, which the test may change."""
    pin.unpack(tmp_path / "samples")
    return tmp_path / "samples"


@pytest.fixture
def sample(samples, sample_name):
    return samples / sample_name
