"""One core and two, and the share of the work that only one core can do (pt2db --timings)"""

from tests.generators.cases import BENCHMARKS
from ..bench import milliseconds, ratio, serial_share

ORDER = 30


def run(bench):
    switches = bench.shape("switches")
    for case, *args in [*([bench.case(name)] for name in BENCHMARKS), [switches], [switches, "--survey"]]:
        one, two = bench.compare(*(bench.conversion(case, *args, jobs, "--timings") for jobs in ("-j1", "-j2")))
        yield {"case": " ".join([case.name, *args]), "-j1": milliseconds(one), "-j2": milliseconds(two),
               "times as fast": ratio(one, two), "serial share": serial_share(two)}
