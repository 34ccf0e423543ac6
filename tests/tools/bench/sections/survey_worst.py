"""A survey of programs that hardly repeat themselves, beside --calls-only"""

from tests.generators.shapes.cases import SHAPES
from ..bench import megabytes, milliseconds, ratio

ORDER = 6


def run(bench):
    for name in "deep-recursion", "random-calls", "call-paths":
        survey, calls = bench.compare(*(bench.conversion(bench.shape(name), option, "-j2")
                                        for option in ("--survey", "--calls-only")))
        yield {"shape": f"{SHAPES[name].size:,} {SHAPES[name].unit}", "--survey": milliseconds(survey),
               "--calls-only": milliseconds(calls), "ratio": ratio(survey, calls),
               "peak memory": megabytes(survey.peak_bytes), "that of --calls-only": megabytes(calls.peak_bytes)}
