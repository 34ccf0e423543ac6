"""Other shapes of input, to tmpfs.  Growth is a cost's factor from the smaller size, over the input's: 1 is linear."""

import shutil
import sqlite3
from contextlib import closing

from tests.generators.case import Case, find_cases
from tests.generators.shapes.cases import SHAPES, get_shape, stored_counts, true_counts
from ..bench import branch_count, count_rows, megabytes, milliseconds

ORDER = 60
COSTS = {"CPU growth": "cpu_seconds", "memory growth": "peak_bytes", "size growth": "output_bytes"}


def counts(bench, *names):
    with closing(sqlite3.connect(bench.output)) as db:
        return stored_counts(db, names)


def require(condition, case, found):
    if not condition:
        raise SystemExit(f"{case.folder}: wrongly converted: {found}")


def row(bench, name, result, smaller=None, factor=1):
    return {"shape": name, "samples": f"{count_rows(bench.output, '_samples'):,}", "time": milliseconds(result),
            "CPU": f"{result.cpu_seconds * 1000:,.0f} ms",
            "peak memory": megabytes(result.peak_bytes), "database": megabytes(result.output_bytes),
            **{column: f"{getattr(result, cost) / getattr(smaller, cost) / factor:.2f}" if smaller else ""
               for column, cost in COSTS.items()}}


def two_sizes(bench, unit, sized_cases, check):
    smaller = None
    for size, case in sized_cases:
        result, = bench.compare(bench.conversion(case))
        check(case)
        yield row(bench, f"{size:,} {unit}", result, smaller, size / sized_cases[0][0])
        smaller = result


def without_program(bench, name):
    case, folder = bench.case(name), bench.disk / name
    shutil.copytree(case.folder / "symfs", folder / "symfs", ignore=shutil.ignore_patterns("sqlrun"))
    for file in (case.input, "truth.json"):
        (folder / file).symlink_to(case.folder / file)
    return branch_count(case), Case(folder)


def run(bench):
    def check_libraries(case):
        found = counts(bench, "branches", "errors")
        require(0 < found["branches"] < branch_count(case) and found["errors"], case, found)

    def check_shape(case):
        found = counts(bench, *true_counts(case))
        require(found == true_counts(case), case, found)

    yield from two_sizes(bench, "branches, program missing",
                         [without_program(bench, name) for name in ("bench-calls", "bench-calls-10x")], check_libraries)
    for name, shape in SHAPES.items():
        yield from two_sizes(bench, shape.unit, [(size, get_shape(bench.options.build / "cases", name, size))
                                                 for size in (shape.size // 4, shape.size)], check_shape)
    for case in (case for folder in bench.options.other_cases for case in find_cases(folder)):
        result, = bench.compare(bench.conversion(case))
        require(count_rows(bench.output, "_samples"), case, "no samples")
        yield row(bench, case.name, result)
