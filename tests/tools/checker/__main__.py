"""Converts each case with PT2DB and judges the database.  A folder of cases stands for all of them."""
import argparse
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.generators.case import find_cases
from .judge import GROUPS, failures, judge


def group_list(text):
    names = text.split(",")
    if unknown := set(names) - GROUPS.keys():
        raise argparse.ArgumentTypeError(f"no group {unknown.pop()!r}; there are {', '.join(GROUPS)}")
    return names


def parse_command_line():
    parser = argparse.ArgumentParser(prog="python3 -m tests.tools.checker", description=__doc__,
                                     epilog=f"Groups: {', '.join(GROUPS)}.")
    parser.add_argument("program", metavar="PT2DB")
    parser.add_argument("folders", metavar="CASE_DIR", nargs="+", type=Path)
    parser.add_argument("--only", metavar="GROUP,...", type=group_list, action="extend", default=[])
    parser.add_argument("--skip", metavar="GROUP,...", type=group_list, action="extend", default=[])
    parser.add_argument("--has", metavar="GROUP,...", type=group_list, action="extend",
                        help="the groups that these cases have a witness for; known for the generated cases")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="leave each database there as NAME.db")
    parser.add_argument("-v", "--verbose", action="store_true", help="add a line for each group")
    options = parser.parse_intermixed_args()

    program = shutil.which(options.program) or shutil.which(f"./{options.program}")
    if not program:
        parser.error(f"{options.program} is not an executable")
    options.program = str(Path(program).absolute())
    options.groups = [name for name in GROUPS if name in (options.only or GROUPS) and name not in options.skip]
    options.cases = []
    for folder in options.folders:
        if not (found := folder.is_dir() and find_cases(folder)):
            parser.error(f"no perf.data in or below {folder}")
        options.cases += found
    return options


def check(case, options):
    """Prints the case's line and says whether it passed."""
    with tempfile.TemporaryDirectory(prefix="check-") as scratch:
        steps = judge(options.program, case, Path(scratch), options.groups, has=options.has)
        if options.keep and steps[0].outcome == "ok":
            options.keep.mkdir(parents=True, exist_ok=True)
            shutil.move(Path(scratch, "out/out.db"), options.keep / f"{case.name}.db")
    if failed := failures(steps):
        others = ", ".join(step.name for step in failed[1:])
        print(f"FAIL {case.name}: {failed[0].name}: {failed[0].text}" + (f" [also fails: {others}]" if others else ""))
    else:
        print(f"ok {case.name} ({'; '.join(step.text for step in steps if step.outcome == 'ok' and step.text)})")
    for step in steps if options.verbose else ():
        print(f"    {step.name:8} {step.outcome:4} {step.seconds:5.1f} s  {step.text}")
    sys.stdout.flush()
    return not failed


def main():
    options = parse_command_line()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    total, passed = len(options.cases), 0
    while options.cases:    # a case keeps its input in memory
        passed += check(options.cases.pop(0), options)
    print(f"{passed} passed, {total - passed} failed")
    return int(passed < total)


if __name__ == "__main__":
    sys.exit(main())
