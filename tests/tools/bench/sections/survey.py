"""A survey to tmpfs, with -j2, beside perf decoding and keeping nothing (perf script --itrace=e)"""

from tests.generators.cases import BENCHMARKS
from ..bench import MB, branch_count, megabytes, milliseconds, serial_share

ORDER = 5


def run(bench):
    for case in map(bench.case, BENCHMARKS):
        ours, perfs = bench.compare(bench.conversion(case, "--survey", "-j2", "--timings"),
                                    bench.perf_script(case, "--itrace=e"))
        yield {"case": case.name, "branches": f"{branch_count(case):,}", "pt2db": milliseconds(ours),
               "perf": milliseconds(perfs), "ratio": f"{ours.seconds / perfs.seconds:.3f}",
               "serial share": serial_share(ours), "peak memory": megabytes(ours.peak_bytes),
               "database": f"{ours.output_bytes / MB:.1f} MB"}
