"""Parts of bench-calls-10x, to tmpfs"""

from ..bench import count_rows, megabytes, milliseconds, ratio

ORDER = 50
PARTS = (["--calls-only"], ["--time", "50%-51%"], ["--shard", "1/4"], ["--shard", "4/4"])


def run(bench):
    case = bench.case("bench-calls-10x")
    for args in PARTS:
        whole, part = bench.compare(bench.conversion(case), bench.conversion(case, *args))
        calls = count_rows(bench.output, "calls")
        yield {"options": " ".join(args), "time": milliseconds(part), "share of the whole": ratio(part, whole),
               "database": megabytes(part.output_bytes), "calls": f"{calls:,}",
               "bytes a call": f"{part.output_bytes / max(calls, 1):.1f}"}
