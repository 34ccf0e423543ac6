"""Watches a conversion that is told that the disk is full, so that its estimate can be set beside what it uses."""

import os
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.tools.runners.process import Limited, output_of
from tests.tools.runners.program import environment

POLL_SECONDS = 0.005
UNITS = {"kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}


@dataclass
class Usage:
    """Sizes are peaks, in bytes."""
    seconds: float = 0
    cpu_seconds: float = 0
    heap: int = 0
    resident: int = 0
    disk: int = 0
    disk_at_warning: int = 0
    log: str = ""

    @property
    def estimate(self):
        number, unit = re.search(r"will need about ([\d.]+) (\w+)", self.log).groups()
        return float(number) * UNITS[unit]

    def look_at(self, process, log):
        """The database and its scratch files have no name while they grow."""
        status = dict(re.findall(r"(\w+):\s+(\d+) kB", (process / "status").read_text()))
        self.heap = max(self.heap, int(status.get("RssAnon", 0)) * 1024)
        self.resident = max(self.resident, int(status.get("VmHWM", 0)) * 1024)
        files = {file.st_ino: file for file in map(Path.stat, (process / "fd").iterdir())}
        self.disk = max(self.disk, sum(file.st_blocks * 512 for file in files.values() if not file.st_nlink))
        if not log.stat().st_size:
            self.disk_at_warning = self.disk


def watch(program, case, output, *args, seconds=3600):
    """Leaves other files beside `output`."""
    library, log, usage = output.with_name("full_disk.so"), output.with_name("log"), Usage()
    output_of("gcc", "-shared", "-fPIC", "-D_FILE_OFFSET_BITS=64", "-o", library,
              Path(__file__).with_name("full_disk.c"))
    began, times_before = time.perf_counter(), os.times()
    with open(log, "w") as stream, Limited(
            [program, *case.args, *args, case.input, output], seconds, None, stdin=subprocess.DEVNULL, stderr=stream,
            cwd=case.folder, env={**environment(output.parent), "LD_PRELOAD": str(library)}) as process:
        while process.poll() is None:
            with suppress(OSError):     # it may close a file or end at any moment
                usage.look_at(Path(f"/proc/{process.pid}"), log)
            time.sleep(POLL_SECONDS)
    usage.seconds, usage.log = time.perf_counter() - began, log.read_text()
    usage.cpu_seconds = sum(os.times()[2:4]) - sum(times_before[2:4])
    if process.returncode:
        raise RuntimeError(f"exit status {process.returncode}\n{usage.log}")
    return usage
