"""Random damage within one segment.  Only with `--only damage`, as it takes minutes."""

import random
import sqlite3
from collections import Counter
from contextlib import closing

from tests.generators.case import Case
from tests.generators.formats.packets import PSB
from tests.generators.shapes.damage import overwritten, segments
from ..bench import count_rows

ORDER = 80
CASES, TRIALS = ("thread-default", "noretcomp"), 200

# From a random generator and a byte of the trace, the bytes to write from there on.
DAMAGES = {
    "64 random bytes": lambda rng, old: rng.randbytes(64),
    "8 random bytes": lambda rng, old: rng.randbytes(8),
    "one bit": lambda rng, old: bytes([old ^ 1 << rng.randrange(8)]),
    "8 to 512 zeros": lambda rng, old: bytes(rng.choice((8, 64, 512))),
}


def convert(bench, case):
    """The branches, and the number of errors."""
    bench.conversion(case, "--no-source")()
    with closing(sqlite3.connect(bench.output)) as db:
        return (db.execute("SELECT ip, to_ip FROM samples WHERE ip AND to_ip ORDER BY id").fetchall(),
                count_rows(bench.output, "errors"))


def outcome(whole, stored, errors):
    rest = iter(whole)
    if not errors:
        return "harmless" if stored == whole else "not noticed"
    return "reported" if all(branch in rest for branch in stored) else "reported, but a false branch stays"


def outcomes(bench, case, damage, rng):
    whole, _ = convert(bench, case)
    folder, places = bench.tmpfs / case.name, list(segments(case.data))
    if not folder.exists():
        folder.mkdir()
        (folder / "symfs").symlink_to(case.folder / "symfs")
    for _ in range(TRIALS):
        start, end = rng.choice(places)
        at = rng.randrange(start + len(PSB), end)
        (folder / case.input).write_bytes(overwritten(case.data, at, damage(rng, case.data[at])[:end - at]))
        yield outcome(whole, *convert(bench, Case(folder)))


def run(bench):
    if "damage" not in (bench.options.only or ()):
        return
    for name, damage in DAMAGES.items():
        rng = random.Random(name)
        counts = Counter(found for case in CASES for found in outcomes(bench, bench.case(case), damage, rng))
        yield {"damage": name, **{column: f"{counts[column] / counts.total():.1%}" for column in (
            "harmless", "reported", "reported, but a false branch stays", "not noticed")}}
