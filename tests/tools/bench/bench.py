"""What a section measures with.  A job is a function that does something once and returns a Run."""

import os
import re
import sqlite3
import statistics
import time
from collections import namedtuple
from contextlib import closing

from tests.generators.case import Case
from tests.generators.cases import get_case
from tests.generators.shapes.cases import SHAPES, get_shape
from tests.tools.runners.perf import ADDRESS_SPACE, perf_command, perf_environment
from tests.tools.runners.process import run
from tests.tools.runners.program import environment

TIME_LIMIT = 3600
MB = 1e6
# Adds two lines to standard error: peak kB, and wall, user and system seconds.  A direct child of ours would inherit
# our peak and our cost of forking.
TIMED = ["bash", "-c", 'LC_ALL=C TIMEFORMAT="%3R %3U %3S"; time command time -f %M "$@" >/dev/null', "timed"]

Run = namedtuple("Run", "seconds peak_bytes output_bytes log cpu_seconds", defaults=(0, 0, "", 0))


def milliseconds(result):
    return f"{result.seconds * 1000:,.0f} ms"


def megabytes(size):
    return f"{size / MB:,.0f} MB"


def ratio(result, other):
    return f"{result.seconds / other.seconds:.2f}"


def serial_share(result):
    """Of a conversion with --timings."""
    return re.search(r"serial .*?([\d.]+%)", result.log)[1]


def branch_count(case):
    return sum(thread["branches"] for thread in case.threads.values())


def count_rows(database, table):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(f"SELECT count(*) FROM {table} WHERE id > 0").fetchone()[0]


def measure(command, output=None, address_space=None, **options):
    """Runs a command that writes the file `output`."""
    if output:
        output.unlink(missing_ok=True)
    result = run([*TIMED, *command], TIME_LIMIT, address_space, **options)
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))}: exit status {result.returncode}\n{result.stderr}")
    peak_kb, seconds, *cpu_seconds = result.stderr.split()[-4:]
    return Run(float(seconds), int(peak_kb) * 1024, output.stat().st_size if output else 0, result.stderr,
               sum(map(float, cpu_seconds)))


def write_and_sync(path, size):
    """A plain write and fsync of so many bytes: no conversion to this disk can be faster."""
    block = memoryview(os.urandom(1 << 20))
    path.unlink(missing_ok=True)
    began = time.perf_counter()
    with open(path, "wb", buffering=0) as file:
        for at in range(0, size, len(block)):
            file.write(block[:size - at])
        os.fsync(file.fileno())
    return Run(time.perf_counter() - began, output_bytes=size)


class Bench:
    def __init__(self, options, tmpfs, disk):
        self.options, self.tmpfs, self.disk = options, tmpfs, disk
        self.program, self.output = (options.build / "pt2db").resolve(), tmpfs / "out.db"

    def case(self, name):
        given = self.options.cases and self.options.cases / name
        return Case(given) if given and given.is_dir() else get_case(self.options.build / "cases", name)

    def shape(self, name):
        return get_shape(self.options.build / "cases", name, SHAPES[name].size)

    def conversion(self, case, *args, output=None, under=(), program=None):
        """A job.  Unless told otherwise it leaves its database at `self.output`."""
        output = output or self.output
        return lambda: measure([*under, program or self.program, *case.args, *args, case.input, output], output,
                               cwd=case.folder, env=environment(self.tmpfs))

    def perf_script(self, case, *args, output=None):
        """A job."""
        return lambda: measure(perf_command("script", "--force", "-i", case.input, *case.args, *args), output,
                               ADDRESS_SPACE, cwd=case.folder, env=perf_environment(self.tmpfs))

    def compare(self, *jobs):
        """Takes the jobs in turn, so that a busy moment costs them alike.  Returns the medians of each, as a Run."""
        rounds = [[job() for job in jobs] for _ in range(1 + self.options.runs)][1:]
        return [sorted(runs)[len(runs) // 2]._replace(peak_bytes=statistics.median(r.peak_bytes for r in runs),
                                                      cpu_seconds=statistics.median(r.cpu_seconds for r in runs))
                for runs in zip(*rounds)]
