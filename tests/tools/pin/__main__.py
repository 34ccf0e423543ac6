"""Adds a folder to tests/suites/released that pins the release PT2DB."""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests import ROOT
from tests.generators.cases import get_case
from tests.tools.runners.program import Program, environment, open_database
from . import interface, plan
from .command_line import exit_status
from .pin import ANSWERS, DATABASE, PINS, Pin

HOME = "/nonexistent"   # a message about a missing binary names it
NOT_INPUT = shutil.ignore_patterns("*.tsv", "*.txt", "truth.json", "perf.data.*", "jitted-*.so")


def write_sample(pt2db, case, options, folder):
    shutil.copytree(case.folder, folder, ignore=NOT_INPUT)
    (folder / "args").write_text(shlex.join([*case.args, *options]) + "\n")
    pt2db.output(*case.args, *options, "perf.data", DATABASE, cwd=folder, env=environment(HOME))


def write_answers(pt2db, queries, sample, other):
    """Returns the queries that had rows to give.  What the release refuses, a later build is free to answer."""
    with closing(open_database(sample / DATABASE)) as db:
        values = plan.parameter_values(db, f"../{other}/{DATABASE}")
    asked = [words for name, query in queries.items() for words in plan.questions(name, query["parameters"], values)]
    results = [(words, pt2db.run(*words, cwd=sample)) for words in [*asked, *plan.exports(values)]]
    if wrong := [result.stderr for _, result in results if result.returncode > 1]:
        sys.exit(f"{sample.name}: {wrong[0]}")
    answers = {shlex.join(words): result.stdout for words, result in results if not result.returncode}
    (sample / ANSWERS).write_text(json.dumps(answers, indent=0))
    return {words[2] for words, result in results if words[-1] == "csv" and result.stdout.count("\n") > 1}


def describe_databases(samples):
    """Their format and relations, and the relations that have a row beyond that of id 0."""
    filled = set()
    for sample in samples.iterdir():
        with closing(open_database(sample / DATABASE)) as db:
            relations = interface.relations(db)
            pragmas = {pragma: db.value(f"PRAGMA {pragma}") for pragma in ("application_id", "user_version")}
            filled |= {name for name, columns in relations.items()
                       if db.rows(f"SELECT 1 FROM {name} {'WHERE id > 0' * ('id' in columns)} LIMIT 1")}
    return pragmas, relations, filled


def refuse(what, found):
    if found:
        sys.exit(f"{what}: {', '.join(sorted(found))}; see {Path(plan.__file__).relative_to(ROOT)}")


def write_pin(pt2db, pin, cases):
    samples, names = pt2db.scratch / "samples", list(plan.SAMPLES)
    for name, options in plan.SAMPLES.items():
        write_sample(pt2db, get_case(cases, name), options, samples / name)
    pragmas, relations, filled = describe_databases(samples)
    refuse("no sample has a row in", relations.keys() - filled)

    queries, answered = interface.queries(pt2db), set()
    for name, other in zip(names, names[1:] + names):
        answered |= write_answers(pt2db, queries, samples / name, other)
    refuse("no sample answers", queries.keys() - answered)

    options = interface.options(pt2db)
    statuses = {line: status for status, lines in plan.COMMAND_LINES.items() for line in lines}
    used = {word.partition("=")[0] if word.startswith("--") else word[:2]
            for line in plan.COMMAND_LINES[0] for word in line.split()}
    refuse("no command line uses", set(options) - used)
    refuse("another exit status comes of",
           [repr(line) for line, status in statuses.items() if exit_status(pt2db, line, samples) != status])

    local = [f"{path}/".encode() for path in (ROOT, pt2db.scratch, cases.resolve(), Path.home())]
    refuse("a path of this machine is in", [str(file.relative_to(samples)) for file in samples.rglob("*")
                                            if file.is_file() and any(path in file.read_bytes() for path in local)])
    pin.write({**pragmas, "samples": names, "relations": relations, "queries": queries, "options": options,
               "exit_statuses": statuses}, samples)


def main():
    parser = argparse.ArgumentParser(prog="python3 -m tests.tools.pin", description=__doc__)
    parser.add_argument("program", metavar="PT2DB", type=Path)
    parser.add_argument("--cases", type=Path, default=Path("build/cases"), help="where generated cases are kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Program(options.program.resolve(), Path(scratch)) as pt2db:
        pin = Pin(PINS / pt2db.output("--version").split()[1])
        if pin.folder.exists():
            parser.error(f"{pin.version} is pinned already, and a pin is never rewritten")
        write_pin(pt2db, pin, options.cases)
    print(pin.folder)


if __name__ == "__main__":
    main()
