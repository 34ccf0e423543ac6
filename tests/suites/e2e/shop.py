"""The case of shop.cc."""

import shutil
import tempfile
from pathlib import Path

from tests.generators.cache import Cache
from tests.generators.case import Case
from tests.generators.cases import generators_digest
from tests.generators.softpt import cases as softpt
from tests.generators.softpt.config import Config
from tests.generators.softpt.make import build_capture
from tests.generators.softpt.recorder import GUEST_DIR, record
from tests.tools.runners.process import output_of

SOURCE = Path(__file__).with_name("shop.cc")
REQUESTS, IDLE = 300, 20
LONG_LOOP, MANY_LEAVES, MANY_CALLERS, LOCKED, TWO_CAUSES, DEEP = range(40, 280, 40)


def line_of(mark):
    number, = (at for at, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {mark}"))
    return number


def requests(db):
    return db.column("SELECT id FROM calls_view WHERE symbol GLOB '* handle<*' ORDER BY id")


def shop_case(options):
    """Interrupts are rare, so that the slowness is the program's own."""
    def make(folder):
        folder.mkdir()
        with tempfile.TemporaryDirectory(prefix="softpt-", dir="/tmp") as scratch:
            directory = Path(scratch).resolve()
            shutil.copy(SOURCE, directory)
            output_of("g++", "-O2", "-g", "-std=c++17", f"-fdebug-prefix-map={directory}={GUEST_DIR}", "-pthread",
                      "-static-libstdc++", "-Wl,-z,now", "shop.cc", "-o", "shop", cwd=directory)
            record(cache.get("shop/capture", build_capture), directory, ["./shop"],
                   softpt.Case("slow requests", "shop", stacks=False), Config(cyc=True, tick=2_000_000), "shop", seed,
                   folder)

    seed = options.getoption("seed")
    cache = Cache(options.getoption("cases"),
                  generators_digest() + SOURCE.read_text() + Path(__file__).read_text())
    return Case(cache.get(f"shop/{seed}", make))
