"""One long trace to disk, once: bench-calls again and again.  Only with `--only long`, as it needs 10 GB."""

import shutil
import sqlite3
from contextlib import closing

from tests.generators.shapes.repeat import repeat
from tests.generators.shapes.watch import watch
from ..bench import count_rows, megabytes

ORDER = 70
BRANCHES = (19_000_000, 75_000_000, 300_000_000)


def row_counts(database):
    return [count_rows(database, table) for table in ("_samples", "_calls")]


def check(database):
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA cache_size = -1000000")
        verdict, = db.execute("PRAGMA integrity_check").fetchone()
    if verdict != "ok":
        raise SystemExit(f"{database}: {verdict}")
    return verdict


def run(bench):
    if "long" not in (bench.options.only or ()):
        return
    short, folder = bench.case("bench-calls"), bench.disk / "long"
    bench.conversion(short)()
    samples, calls = row_counts(bench.output)
    for runs in (-(-branches // samples) for branches in BRANCHES):
        output = folder / "out.db"
        usage = watch(bench.program, repeat(short, folder, runs), output)
        stored_samples, stored_calls = row_counts(output)
        # After each loss, the frames that were open come back as new rows.
        if stored_samples != runs * samples or stored_calls < runs * calls or count_rows(output, "errors") != runs - 1:
            raise SystemExit(f"{runs} runs do not have {runs} times the rows of one\n{usage.log}")
        yield {"samples": f"{runs * samples:,}", "time": f"{usage.seconds:.1f} s",
               "CPU time a sample": f"{usage.cpu_seconds * 1e9 / (runs * samples):.0f} ns",
               "heap": megabytes(usage.heap), "resident": megabytes(usage.resident),
               "database": megabytes(output.stat().st_size), "most disk": megabytes(usage.disk),
               "estimate": megabytes(usage.estimate), "made at": megabytes(usage.disk_at_warning),
               "integrity_check": check(output)}
        shutil.rmtree(folder)
