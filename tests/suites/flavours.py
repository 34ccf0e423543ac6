"""Lets a test run on several builds: plain, and with sanitizers."""

import pytest


def builds(*flavours, are_quick=False):
    """A decorator.  Flavours are plain, asan (with UBSan) and tsan.  Unless quick, all but the first are thorough."""
    def marks(name):
        return [pytest.mark.sanitized] * (name != "plain") + [pytest.mark.thorough] * (
            name != flavours[0] and not are_quick)

    return pytest.mark.parametrize("flavour", [pytest.param(name, marks=marks(name)) for name in flavours])
