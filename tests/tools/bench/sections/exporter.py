"""Beside one run of perf's exporter (export-to-sqlite.py with branches and calls), both to tmpfs"""

import functools
from pathlib import Path

from ..bench import branch_count, megabytes, milliseconds

ORDER = 20


def find_exporter():
    for folder in ("/usr/lib/perf-core", "/usr/libexec/perf-core", "/usr/share/perf-core"):
        if (script := Path(folder, "scripts/python/export-to-sqlite.py")).exists():
            return script
    raise SystemExit("perf's export-to-sqlite.py is not installed")


@functools.cache
def export(bench):
    """The one Run, and its database."""
    output = bench.tmpfs / "exporter.db"
    return bench.perf_script(bench.case("bench-calls"), "--itrace=bep", "-s", find_exporter(), output, "branches",
                             "calls", output=output)(), output


def run(bench):
    if not bench.options.exporter:
        return
    case, (perfs, _) = bench.case("bench-calls"), export(bench)
    ours, = bench.compare(bench.conversion(case))
    for tool, result in (("exporter", perfs), ("pt2db", ours)):
        yield {case.name: tool, "time": milliseconds(result), "times as fast": f"{perfs.seconds / result.seconds:.0f}",
               "peak memory": megabytes(result.peak_bytes), "database": megabytes(result.output_bytes),
               "bytes a branch": f"{result.output_bytes / branch_count(case):.1f}"}
