"""Beside another pt2db, to tmpfs.  Each cost is the baseline's, then ours, then ours over the baseline's."""

from tests.generators.cases import BENCHMARKS
from tests.generators.shapes.cases import SHAPES, get_shape

ORDER = 5
# Each column's field of a Run, the factor to its unit, and that unit.
COSTS = {"time": ("seconds", 1e3, "ms"), "CPU": ("cpu_seconds", 1e3, "ms"), "peak memory": ("peak_bytes", 1e-6, "MB"),
         "database": ("output_bytes", 1e-6, "MB")}


def row(bench, name, case, *args):
    theirs, ours = bench.compare(bench.conversion(case, *args, program=bench.options.baseline.resolve()),
                                 bench.conversion(case, *args))
    cells = {"case": " ".join([name, *args])}
    for column, (field, factor, unit) in COSTS.items():
        old, new = getattr(theirs, field), getattr(ours, field)
        cells[column] = f"{old * factor:,.0f} to {new * factor:,.0f} {unit}"
        cells[f"{column} ratio"] = f"{new / old:.3f}"
    return cells


def run(bench):
    if not bench.options.baseline:
        return
    for name in BENCHMARKS:
        yield row(bench, name, bench.case(name))
        yield row(bench, name, bench.case(name), "-j1")
    for name, shape in SHAPES.items():
        yield row(bench, f"{shape.size:,} {shape.unit}", get_shape(bench.options.build / "cases", name, shape.size))
