"""Runs fuzz targets, one after another.  Each goes on from its corpus in WORK, and leaves its findings there."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.generators.cases import get_case
from .seeds import TARGETS, write_seeds

LONGEST_INPUTS = {"container": 40_000, "pt": 8000, "bts": 8000, "jitdump": 2000, "lists": 3000, "x86": 64,
                  "elf": 50_000}


def prepare(target, programs, cases, work):
    """The command, which lacks only a limit, and its environment."""
    corpus, files = work / target, work.resolve() / "files"
    write_seeds(target, cases, corpus, files)
    # The harness has a limit on time of its own.
    command = [programs / f"fuzz_{target}", corpus, f"-artifact_prefix={work}/{target}-", "-timeout=0",
               f"-max_len={LONGEST_INPUTS[target]}", "-rss_limit_mb=2048", "-malloc_limit_mb=512",
               "-entropic_scale_per_exec_time=1", "-report_slow_units=100000", "-print_final_stats=1", "-print_funcs=0"]
    return list(map(str, command)), {**os.environ, "FUZZ_FILES": str(files), "UBSAN_OPTIONS": "print_stacktrace=1",
                                     "ASAN_OPTIONS": "quarantine_size_mb=64:malloc_context_size=8"}


def main():
    parser = argparse.ArgumentParser(prog="python3 -m tests.suites.fuzz.run", description=__doc__)
    parser.add_argument("targets", metavar="TARGET", nargs="*", help="by default all: " + " ".join(TARGETS))
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--cases", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--seconds", type=int, required=True, help="for each target")
    options = parser.parse_args()
    for target in set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {target}")
    failed = []
    for target in options.targets or TARGETS:
        command, environment = prepare(target, options.programs, lambda name: get_case(options.cases, name),
                                       options.work)
        if subprocess.run([*command, f"-max_total_time={options.seconds}"], env=environment).returncode:
            failed.append(target)
    sys.exit(f"findings in {options.work}: {' '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
