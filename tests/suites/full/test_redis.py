"""The worked example of docs/queries.md, on Debian's Redis."""

import re
import shlex
import shutil
import socket
import tempfile
import threading
import time
from pathlib import Path

import pytest

from tests import ROOT
from tests.generators.cache import Cache
from tests.generators.cases import generators_digest
from tests.generators.softpt import cases as softpt
from tests.generators.softpt.config import Config
from tests.generators.softpt.make import build_capture
from tests.generators.softpt.recorder import record

SERVER = Path("/usr/bin/redis-check-rdb")   # the package redis-tools has the server under this name
FIELDS = 540                                # the 513th turns the hash from a list into a table


def send_commands(path):
    deadline = time.monotonic() + 120
    with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as replies:
        while server.connect_ex(str(path)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        for command in [f"HSET h f{number} {number}" for number in range(FIELDS)] + ["SHUTDOWN NOSAVE"]:
            server.sendall(command.encode() + b"\r\n")
            replies.readline()


def redis_case(root, seed):
    def make(folder):
        folder.mkdir()
        with tempfile.TemporaryDirectory(prefix="softpt-", dir="/tmp") as scratch:
            directory = Path(scratch).resolve()
            shutil.copy(SERVER, directory / "redis-server")
            threading.Thread(target=send_commands, args=[directory / "socket"], daemon=True).start()
            record(cache.get("redis/capture", build_capture), directory,
                   ["./redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""],
                   softpt.Case("a hash that outgrows its list", "redis-server", stacks=False),
                   Config(cyc=True, tick=2_000_000), "redis", seed, folder)

    cache = Cache(root, generators_digest() + Path(__file__).read_text())
    return cache.get(f"redis/{seed}", make)


@pytest.mark.skipif(not SERVER.exists(), reason="needs the package redis-tools")
def test_from_survey_to_cause_in_four_commands(pt2db, pytestconfig):
    """Ids differ from run to run, so each is taken from the output before it, as a reader would."""
    case = redis_case(pytestconfig.getoption("cases") or pytestconfig.getoption("build") / "cases",
                      pytestconfig.getoption("seed"))
    example = (ROOT / "docs/queries.md").read_text().split("```")[1]
    survey, outliers, zoom, blame = map(shlex.split, re.findall(r"^\$ pt2db (.*)", example, re.M))
    (pt2db.scratch / "perf.data").symlink_to(case / "perf.data")
    assert "Nothing was lost" in pt2db.run("--symfs", case / "symfs", *survey).stderr
    first_command = next(line for line in pt2db.output(*outliers).splitlines() if "hsetCommand" in line)
    zoomed = pt2db.run(*(first_command.split()[0] if word.isdigit() else word for word in zoom))
    suggested = shlex.split(re.search(r"For the cause: pt2db (.*)", zoomed.stderr)[1])
    assert suggested[:-1] == blame[:-1]
    function, share, *_ = pt2db.output(*suggested).splitlines()[2].split()
    assert function == "hashTypeConvertListpack" and function in example and float(share[:-1]) > 75
