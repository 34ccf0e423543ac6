"""Cases of the workload ledger.cc, built in several ways."""

import functools
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.generators.cache import Cache
from tests.generators.case import Case
from tests.generators.cases import generators_digest
from tests.generators.softpt import cases as softpt
from tests.generators.softpt.config import Config
from tests.generators.softpt.make import WORKLOADS, build_capture
from tests.generators.softpt.recorder import GUEST_DIR, record
from tests.tools.runners.process import output_of

RUNS = 600      # of post and digest, in both threads together
PROGRAM = f"symfs{GUEST_DIR}/ledger"


def make_case(folder, cache, seed, compiler, config):
    """Its .dwo, if it has one, is where the compiler left it, under symfs."""
    folder.mkdir()
    with tempfile.TemporaryDirectory(prefix="softpt-", dir="/tmp") as scratch:
        directory = Path(scratch).resolve()
        (directory / "objects").mkdir()
        shutil.copy(WORKLOADS / "ledger.cc", directory)
        output_of(*compiler.split(), "-O2", "-g", f"-fdebug-prefix-map={directory}={GUEST_DIR}", "-c", "ledger.cc",
                  "-o", "objects/ledger.o", cwd=directory)
        output_of("gcc", "objects/ledger.o", "-pthread", "-o", "ledger", cwd=directory)
        record(cache.get("ledger/capture", build_capture), directory, ["./ledger"],
               softpt.Case("inlined functions", "ledger", stacks=False), Config(psb_period=0, **config), "ledger", seed,
               folder)
        shutil.copytree(directory / "objects", (folder / PROGRAM).with_name("objects"))


def get_case(root, seed, compiler="g++", **config):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"needs {compiler.split()[0]}")
    cache = Cache(root, generators_digest() + Path(__file__).read_text())
    name = "_".join([*compiler.split(), *(f"{key}={value}" for key, value in config.items())])
    return Case(cache.get(f"ledger/{seed}/{name}", lambda folder: make_case(folder, cache, seed, compiler, config)))


def case_maker(options):
    """A function from a compiler's command, and settings of the recording, to a Case."""
    root = options.getoption("cases")
    return functools.partial(get_case, root, options.getoption("seed"))
