"""The conversion to disk, beside a plain write and fsync of as many bytes"""

from tests.generators.cases import BENCHMARKS
from ..bench import megabytes, milliseconds, ratio, write_and_sync

ORDER = 40


def run(bench):
    output = bench.disk / "out.db"
    for case in map(bench.case, BENCHMARKS):
        converted, synced, plain, perfs = bench.compare(
            bench.conversion(case, output=output),
            bench.conversion(case, output=output, under=["sh", "-c", '"$@" && sync "$0"', output]),
            lambda: write_and_sync(bench.disk / "plain", output.stat().st_size),
            bench.perf_script(case, "--itrace=e"))
        yield {"case": case.name, "size": megabytes(plain.output_bytes), "pt2db": milliseconds(converted),
               "over perf": ratio(converted, perfs), "pt2db and fsync": milliseconds(synced),
               "write and fsync": milliseconds(plain), "ratio": ratio(synced, plain)}
