"""The fixtures of the package's other tests."""

from tests.suites.python.conftest import both, opened, program  # noqa: F401
