"""The test suites, the generators of their inputs, and the tools that judge and time the program."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent   # of the repository
