"""Runs each test of this suite for every pin, and for every sample of it if the test asks for one."""

import functools
import shutil

import pytest

from tests.tools.pin.pin import Pin, all_pins


def pytest_generate_tests(metafunc):
    if "sample_name" in metafunc.fixturenames:
        metafunc.parametrize("pin, sample_name", [pytest.param(pin, name, id=f"{pin.version}-{name}")
                                                  for pin in all_pins() for name in pin.interface["samples"]])
    elif "pin" in metafunc.fixturenames:
        metafunc.parametrize("pin", all_pins(), ids=lambda pin: pin.version)


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """A function from a pin's folder to that of its samples, since to copy them is faster than to unpack them."""
    @functools.cache
    def unpack(folder):
        samples = tmp_path_factory.mktemp("samples")
        Pin(folder).unpack(samples)
        return samples

    return unpack


@pytest.fixture
def samples(pin, unpacked, tmp_path):
    """The folder of the pin's samples, which the test may change."""
    return shutil.copytree(unpacked(pin.folder), tmp_path / "samples")


@pytest.fixture
def sample(samples, sample_name):
    return samples / sample_name
