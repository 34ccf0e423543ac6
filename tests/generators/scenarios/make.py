"""Plays a scenario and writes its case folder."""

import inspect
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .cases import CASES
from .referee import Referee
from .truth import write_truth


@contextmanager
def played(name, seed, folder):
    story = CASES[name]
    (folder / "about.txt").write_text(
        f"{name}, seed {seed}\n{story.options.command}\n\n{inspect.cleandoc(story.__doc__)}\n")
    with tempfile.TemporaryDirectory() as scratch:
        system = story(name, seed, Path(scratch))
        system.record()
        system.write(folder)
        write_truth(system, folder)
        yield system


def make_case(name, seed, folder):
    with played(name, seed, folder):
        pass


def verify_case(name, seed, folder):
    """Makes the case, has perf decode it, and returns how perf's answer differs from the truth."""
    with played(name, seed, folder) as system:
        referee = Referee(system, folder)
        system.verify(referee)
        return referee.failures
