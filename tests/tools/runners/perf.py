"""Runs Linux perf, the referee, apart from the user's settings and under limits: it can spin on a bad file."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from .process import GIB, run

ADDRESS_SPACE = 4 * GIB


@functools.cache
def find_perf():
    """The path of a perf that works, or None.  Ubuntu's wrapper fails unless its package suits the running kernel."""
    for path in filter(None, [shutil.which("perf"), *sorted(Path("/usr/lib").glob("linux-tools*/**/perf"))[::-1]]):
        if subprocess.run([path, "version"], capture_output=True).returncode == 0:
            return str(path)
    return None


def perf_command(*args):
    if not find_perf():
        raise FileNotFoundError("perf is not installed; `make deps` installs it")
    return [find_perf(), *map(str, args)]


def perf_environment(home):
    """The plain PATH keeps perf's embedded Python from adopting a virtual environment."""
    return dict(PATH=os.defpath, HOME=str(home), PERF_CONFIG=os.devnull, LC_ALL="C")


def run_perf(*args, cwd, home):
    return run(perf_command(*args), address_space=ADDRESS_SPACE, cwd=cwd, env=perf_environment(home))
