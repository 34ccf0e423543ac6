"""Lets a test run on several builds."""

import pytest


def builds(*flavours):
    """A decorator.  The flavours are plain, asan (with UBSan) and tsan."""
    return pytest.mark.parametrize("flavour", [
        pytest.param(name, marks=() if name == "plain" else pytest.mark.sanitized) for name in flavours])
