"""Adds a folder to tests/suites/released that pins the release PT2DB."""

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests import ROOT
from tests.generators.case import Case
from tests.generators.cases import get_case
from tests.tools.runners.program import Program, environment, open_database
from . import interface, plan
from .command_line import ask, exit_status
from .pin import ANSWERS, DATABASE, MADE_IN, MODIFIED, PINS, SURVEY, ZOOM, Pin, all_pins, zoom_words
from .recordings import RECORDINGS

HOME = "/nonexistent"   # a message about a missing binary names it
NOT_INPUT = shutil.ignore_patterns("*.tsv", "*.txt", "truth.json", "counts.json", "perf.data.*", "jitted-*.so")


def find_recording(name, cases, scratch):
    if name not in RECORDINGS:
        return get_case(cases, name)
    if not (scratch / name).exists():
        (scratch / name).mkdir()
        RECORDINGS[name](scratch / name)
    return Case(scratch / name)


def values_in(folder, sample, other=None):
    with closing(open_database(folder / DATABASE)) as db:
        return plan.parameter_values(db, other, sample.function, sample.ends)


def write_sample(pt2db, case, sample, folder):
    shutil.copytree(case.folder, folder, ignore=NOT_INPUT)
    os.utime(folder / "perf.data", (MODIFIED, MODIFIED))
    args = [*case.args, *sample.options.split()]
    (folder / "args").write_text(shlex.join(args) + "\n")
    pt2db.output(*args, "perf.data", DATABASE, cwd=folder, env=environment(HOME))
    if sample.zoom:
        (folder / ZOOM).write_text(sample.zoom.format_map(values_in(folder, sample)) + "\n")
        (folder / DATABASE).rename(folder / SURVEY)
        pt2db.output(*zoom_words(folder), DATABASE, cwd=folder, env=environment(HOME))


def write_samples(pt2db, cases):
    """Returns their folder.  It is no longer where they were made, as it will not be for a later build."""
    if MADE_IN.exists():
        sys.exit(f"{MADE_IN} is in the way; unless another pin is being made, remove it")
    MADE_IN.mkdir(mode=0o700)
    try:
        for name, sample in plan.SAMPLES.items():
            write_sample(pt2db, find_recording(sample.recording, cases, pt2db.scratch), sample, MADE_IN / name)
        return shutil.copytree(MADE_IN, pt2db.scratch / "samples")
    finally:
        shutil.rmtree(MADE_IN)


def write_answers(pt2db, queries, folder, other):
    """Returns them, by their words.  What the release refuses, a later build is free to answer."""
    values = values_in(folder, plan.SAMPLES[folder.name], f"../{other}/{DATABASE}")
    results = {tuple(words): ask(pt2db, words, folder) for words in plan.all_questions(folder.name, queries, values)}
    if wrong := [result.stderr for result in results.values() if result.returncode > 1]:
        sys.exit(f"{folder.name}: {wrong[0]}")
    answers = {words: result.stdout for words, result in results.items() if not result.returncode}
    (folder / ANSWERS).write_text(json.dumps({shlex.join(words): text for words, text in answers.items()}, indent=0))
    return answers


def shown_by(answers):
    """The queries that gave rows, and as `QUERY PARAMETER` each parameter that made an answer differ."""
    for words, text in answers.items():
        if words[-1] == "csv" and text.count("\n") > 1:
            yield words[2]
        if words[-1] == "csv" and text != answers.get((*words[:-3], *words[-2:]), text):
            yield f"{words[2]} {words[-3].partition('=')[0]}"


def cover_queries(pt2db, queries, samples):
    names, shown = list(plan.SAMPLES), set()
    for name, other in zip(names, names[-1:] + names):
        shown.update(shown_by(write_answers(pt2db, queries, samples / name, other)))
    refuse("no sample answers", queries.keys() - shown)
    refuse("no answer depends on", {f"{name} {key}" for name, query in queries.items()
                                    for key, parameter in query["parameters"].items()
                                    if not parameter["required"]} - shown)


def cover_options(pt2db, options, samples):
    """Returns the status of each command line that no earlier pin holds already."""
    values = values_in(samples / "survey", plan.SAMPLES["survey"])
    statuses = {line.format_map(values): status for status, lines in plan.COMMAND_LINES.items() for line in lines}
    used = {word.partition("=")[0] if word.startswith("--") else word[:2]
            for line in plan.COMMAND_LINES[0] for word in line.split()}
    refuse("no command line uses", set(options) - used)
    refuse("another exit status comes of",
           [repr(line) for line, status in statuses.items() if exit_status(pt2db, line, samples) != status])
    held = {pair for pin in all_pins() for pair in pin.interface["exit_statuses"].items()}
    return {line: status for line, status in statuses.items() if (line, status) not in held}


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
    samples = write_samples(pt2db, cases)
    pragmas, relations, filled = describe_databases(samples)
    refuse("no sample has a row in", relations.keys() - filled)

    queries, options = interface.queries(pt2db), interface.options(pt2db)
    cover_queries(pt2db, queries, samples)
    statuses = cover_options(pt2db, options, samples)

    local = [f"{path}/".encode() for path in (ROOT, pt2db.scratch, cases.resolve(), Path.home())] + [b"/tmp/softpt-"]
    refuse("a path of this machine is in", [str(file.relative_to(samples)) for file in samples.rglob("*")
                                            if file.is_file() and any(path in file.read_bytes() for path in local)])
    pin.write({**pragmas, "samples": list(plan.SAMPLES), "relations": relations, "queries": queries,
               "catalogue": interface.catalogue(pt2db), "options": options, "exit_statuses": statuses,
               "python": interface.python_names()}, samples)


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
