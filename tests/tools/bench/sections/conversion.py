"""The whole conversion to tmpfs, beside perf decoding and keeping nothing (perf script --itrace=e)"""

from tests.generators.cases import BENCHMARKS
from ..bench import branch_count, megabytes, milliseconds, ratio

ORDER = 10


def run(bench):
    for case in map(bench.case, BENCHMARKS):
        ours, perfs = bench.compare(bench.conversion(case), bench.perf_script(case, "--itrace=e"))
        branches = branch_count(case)
        yield {"case": case.name, "branches": f"{branches:,}", "pt2db": milliseconds(ours), "perf": milliseconds(perfs),
               "ratio": ratio(ours, perfs), "peak memory": megabytes(ours.peak_bytes),
               "perf's peak": megabytes(perfs.peak_bytes), "database": megabytes(ours.output_bytes),
               "bytes a branch": f"{ours.output_bytes / branches:.1f}"}
