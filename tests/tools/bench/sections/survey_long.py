"""A survey of bench-calls-10x again and again, to disk, once.  Only with `--only survey_long`, as it needs 7 GB."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing

from tests.generators.shapes.repeat import repeat
from tests.generators.shapes.watch import watch
from ..bench import branch_count, measure, megabytes, milliseconds

ORDER = 75
BRANCHES = (190_000_000, 750_000_000, 3_000_000_000)
BLOCK_BYTES = 512
CALL_OF_100_US = """SELECT id FROM calls WHERE flags = 0 AND id > (SELECT max(id) / 2 FROM calls)
                    ORDER BY abs(return_time - call_time - 100000) LIMIT 1"""


def value(database, sql):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(sql).fetchone()[0]


def bytes_read_from_disk(job, path):
    """By a job that finds none of that file in memory."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    return job(), (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before) * BLOCK_BYTES


def run(bench):
    if "survey_long" not in (bench.options.only or ()):
        return
    short, folder = bench.case("bench-calls-10x"), bench.disk / "long"
    for runs in (-(-branches // branch_count(short)) for branches in BRANCHES):
        case, survey = repeat(short, folder, runs), folder / "survey.db"
        usage = watch(bench.program, case, survey, "--survey", "-j2")
        branches = value(survey, "SELECT sum(count) FROM branch_totals WHERE ip <> 0 AND to_ip <> 0")
        if branches != runs * branch_count(short):
            raise SystemExit(f"{runs} runs do not have {runs} times the branches of one\n{usage.log}")
        command = [bench.program, "zoom", survey, str(value(survey, CALL_OF_100_US)), bench.output]
        warm, = bench.compare(lambda: measure(command, bench.output))
        cold, read = bytes_read_from_disk(lambda: measure(command, bench.output), folder / case.input)
        yield {"branches": f"{branches:,}", "recording": megabytes((folder / case.input).stat().st_size),
               "time": f"{usage.seconds:.1f} s", "CPU": f"{usage.cpu_seconds:.1f} s",
               "branches a second a core": f"{branches / usage.cpu_seconds / 1e6:.0f} M",
               "resident": megabytes(usage.resident), "database": megabytes(survey.stat().st_size),
               "most disk": megabytes(usage.disk), "zoom": milliseconds(warm), "zoom from disk": milliseconds(cold),
               "which reads": megabytes(read)}
        shutil.rmtree(folder)
