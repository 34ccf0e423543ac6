"""Converts a case, and holds the database to each group of rules."""
import gc
import sqlite3
import time
import traceback
from collections import namedtuple
from contextlib import closing
from pathlib import Path

from . import branches, calls, database, errors, events, stacks, times
from .convert import convert
from .perf import Perf
from .reader import STALL_SECONDS, Reader
from .verdict import Failure, NoWitness, Skip

# Each has check(case, db, perf), which returns its figures or raises Failure or Skip.
GROUPS = {"database": database, "branches": branches, "times": times, "errors": errors, "events": events,
          "calls": calls, "stacks": stacks}

Step = namedtuple("Step", "name outcome text seconds")


def run_group(name, case, db, perf):
    try:
        return "ok", GROUPS[name].check(case, db, perf)
    except NoWitness as reason:
        return "ok", f"{name} not checked, as {reason}"
    except Skip as reason:
        return "skip", str(reason)
    except Failure as failure:
        return "FAIL", str(failure)
    except sqlite3.Error as error:
        return "FAIL", f"SQLite: {error}" + f" (no rows for {STALL_SECONDS} s)" * (str(error) == "interrupted")
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "FAIL", f"unexpected content: {error!r} at {Path(place.filename).name}:{place.lineno}"


def run_groups(groups, case, path, home):
    perf = Perf(case, home)
    with closing(Reader(path)) as db:
        for name in groups:
            began = time.monotonic()
            outcome, text = run_group(name, case, db, perf)
            yield Step(name, outcome, " ".join(text.splitlines()), time.monotonic() - began)


def judge(program, case, scratch, groups=GROUPS, options=()):
    """Returns the steps, and leaves the database at SCRATCH/out/out.db."""
    (scratch / "home").mkdir()
    try:
        path, seconds = convert(program, case, scratch, options)
    except Failure as failure:
        return [Step("convert", "FAIL", str(failure), 0)]
    converted = Step("convert", "ok", f"{seconds:.2f} s, {path.stat().st_size / 1e6:.1f} MB", seconds)
    gc.disable()  # it would rescan millions of rows again and again
    try:
        return [converted, *run_groups(groups, case, path, scratch / "home")]
    finally:
        gc.enable()


def failures(steps):
    return [step for step in steps if step.outcome == "FAIL"]
