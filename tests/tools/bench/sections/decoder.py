"""The decoder alone, on one core, beside libipt's block decoder on the same trace and code"""

import statistics

from tests.tools.runners.process import output_of
from tests.tools.runners.program import environment
from ..bench import Run, ratio

ORDER = 35


def race(bench, case):
    """The seconds of each decoder, and the instructions that both found."""
    program = bench.program.parent / "tests/tools/drivers/race_libipt"
    scores = output_of(program, *case.args, case.input, cwd=case.folder, env=environment(bench.tmpfs))
    our_ns, our_count, their_ns, their_count = map(int, scores.split())
    if our_count != their_count:
        raise SystemExit(f"{case.name}: pt2db finds {our_count} instructions, but libipt {their_count}")
    return our_ns / 1e9, their_ns / 1e9, our_count


def run(bench):
    for case in map(bench.case, ["bench-calls", "bench-calls-10x"]):
        *seconds, counts = zip(*[race(bench, case) for _ in range(1 + bench.options.runs)][1:])
        ours, theirs = (Run(statistics.median(column)) for column in seconds)
        yield {"case": case.name, "instructions, by both": f"{counts[0]:,}", "pt2db": f"{ours.seconds * 1000:,.1f} ms",
               "libipt": f"{theirs.seconds * 1000:,.1f} ms", "times as fast": ratio(theirs, ours)}
