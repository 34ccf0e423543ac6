"""One core and two, and the share of the work that only one core can do (pt2db --timings)"""

import re

from tests.generators.cases import BENCHMARKS
from ..bench import milliseconds, ratio

ORDER = 30


def run(bench):
    for case in map(bench.case, BENCHMARKS):
        one, two = bench.compare(*(bench.conversion(case, jobs, "--timings") for jobs in ("-j1", "-j2")))
        yield {"case": case.name, "-j1": milliseconds(one), "-j2": milliseconds(two), "times as fast": ratio(one, two),
               "serial share": re.search(r"serial .*?([\d.]+%)", two.log)[1]}
