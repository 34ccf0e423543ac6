"""Exports of all of bench-calls"""

from ..bench import MB, measure, megabytes, milliseconds

ORDER = 47


def run(bench):
    bench.conversion(bench.case("bench-calls"))()
    output = bench.tmpfs / "picture"
    for kind in ("flamegraph", "pftrace", "perfetto"):
        result, = bench.compare(lambda: measure([bench.program, "export", kind, bench.output, output], output))
        yield {"export": kind, "time": milliseconds(result), "peak memory": megabytes(result.peak_bytes),
               "size": f"{result.output_bytes / MB:,.1f} MB"}
    output.unlink()
