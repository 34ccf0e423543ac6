"""Records Debian's Redis in software, for the manual's example and the notebook, and prints the case's folder."""

import argparse
import shutil
import socket
import tempfile
import threading
import time
from pathlib import Path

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


def main():
    parser = argparse.ArgumentParser(prog="python3 -m tests.tools.demo.redis", description=__doc__)
    parser.add_argument("cases", type=Path, help="where generated cases are kept, such as build/cases")
    cases = parser.parse_args().cases
    if not SERVER.exists():
        parser.error("this needs the package redis-tools")
    print(redis_case(cases, 1))


if __name__ == "__main__":
    main()
