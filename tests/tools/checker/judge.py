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
from .expected import has_group
from .perf import Perf
from .reader import STALL_SECONDS, Reader
from .verdict import Failure, NoWitness

# Each has check(case, db, perf), which returns its figures or raises Failure or NoWitness.
GROUPS = {"database": database, "branches": branches, "times": times, "errors": errors, "events": events,
          "calls": calls, "stacks": stacks}

Step = namedtuple("Step", "name outcome text seconds")


def run_group(name, is_expected, case, db, perf):
    try:
        figures = GROUPS[name].check(case, db, perf)
        return ("ok", figures) if is_expected else ("FAIL", f"the case is said to lack this group, but has {figures}")
    except NoWitness as reason:
        return ("FAIL", f"the case is said to have this group, but {reason}") if is_expected else ("skip", str(reason))
    except Failure as failure:
        return "FAIL", str(failure)
    except sqlite3.Error as error:
        return "FAIL", f"SQLite: {error}" + f" (no rows for {STALL_SECONDS} s)" * (str(error) == "interrupted")
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "FAIL", f"unexpected content: {error!r} at {Path(place.filename).name}:{place.lineno}"


def run_groups(groups, has, case, path, home):
    perf = Perf(case, home)
    with closing(Reader(path)) as db:
        for name in groups:
            began = time.monotonic()
            outcome, text = run_group(name, has_group(case, name) if has is None else name in has, case, db, perf)
            yield Step(name, outcome, " ".join(text.splitlines()), time.monotonic() - began)


def judge(program, case, scratch, groups=GROUPS, options=(), has=None):
    """Returns the steps, and leaves the database at SCRATCH/out/out.db.

    `groups` are those to run, and `has` those that the case has a witness for: by default, as expected.py says.
    """
    (scratch / "home").mkdir()
    try:
        path, seconds = convert(program, case, scratch, options)
    except Failure as failure:
        return [Step("convert", "FAIL", str(failure), 0)]
    converted = Step("convert", "ok", f"{seconds:.2f} s, {path.stat().st_size / 1e6:.1f} MB", seconds)
    gc.disable()  # it would rescan millions of rows again and again
    try:
        return [converted, *run_groups(groups, has, case, path, scratch / "home")]
    finally:
        gc.enable()


def failures(steps):
    return [step for step in steps if step.outcome == "FAIL"]
