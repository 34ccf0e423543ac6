"""A million rows as a data frame, beside pandas.read_sql on the view; medians of three runs, each a new process"""

import re
import sys

from tests import ROOT
from tests.tools.runners.program import environment
from ..bench import measure, megabytes

ORDER = 48
RUNS = 3
# A case, the relation, and the shard that has about a million of its rows.
INPUTS = [("bench-calls-10x", "calls", "1/7"), ("bench-calls-10x", "samples", "1/30"),
          ("bench-threads", "samples", "1/10")]
TIMED_PYTHON = """
import sqlite3, sys, time
import pandas, pt2db
path, program = sys.argv[1:]
began = time.perf_counter()
{code}
print("measured", time.perf_counter() - began, rows, pandas.__version__, file=sys.stderr)
"""


def run_python(bench, python, code):
    """`code` sets `rows`.  Returns its Run, whose time leaves out the imports, the rows, and the version of pandas."""
    result = measure([python, "-B", "-c", TIMED_PYTHON.format(code=code), bench.output, bench.program],
                     cwd=bench.tmpfs, env={**environment(bench.tmpfs), "PYTHONPATH": str(ROOT / "src/python")})
    seconds, rows, version = re.search(r"measured (.*) (.*) (.*)", result.log).groups()
    return result._replace(seconds=float(seconds)), int(rows), version


def run(bench):
    for name, relation, shard in INPUTS:
        bench.conversion(bench.case(name), "--shard", shard)()
        ways = [f"rows = len(pt2db.open(path, program=program).{relation}())",
                f"rows = len(pandas.read_sql('SELECT * FROM {relation}_view WHERE id > 0', sqlite3.connect(path)))"]
        for python in filter(None, [sys.executable, bench.options.forge and bench.options.forge.absolute()]):
            rounds = [[run_python(bench, python, code) for code in ways] for _ in range(RUNS)]
            (ours, rows, version), (theirs, their_rows, _) = (sorted(runs)[RUNS // 2] for runs in zip(*rounds))
            assert rows == their_rows
            yield {"rows": f"{rows:,} {relation} of {name}", "pandas": version, "pt2db": f"{ours.seconds:.2f} s",
                   "read_sql": f"{theirs.seconds:.2f} s", "times as fast": f"{theirs.seconds / ours.seconds:.1f}",
                   "peak memory": megabytes(ours.peak_bytes), "read_sql's": megabytes(theirs.peak_bytes),
                   "share": f"{ours.peak_bytes / theirs.peak_bytes:.2f}"}
