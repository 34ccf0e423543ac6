"""Prints pt2db's time, memory and size beside perf's."""

import argparse
import importlib
import os
import pkgutil
import re
import tempfile
from pathlib import Path

from tests.tools.runners.perf import perf_command
from tests.tools.runners.process import output_of
from . import sections
from .bench import Bench


def all_sections():
    modules = {found.name: importlib.import_module(f"{sections.__name__}.{found.name}")
               for found in pkgutil.iter_modules(sections.__path__)}
    return dict(sorted(modules.items(), key=lambda item: item[1].ORDER))


def parse_command_line(names):
    parser = argparse.ArgumentParser(prog="python3 -m tests.tools.bench", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="make's BUILD folder, which stands for disk")
    parser.add_argument("--cases", type=Path, help="a folder of cases to use, rather than generate them")
    parser.add_argument("--other-cases", type=Path, nargs="*", default=[], metavar="FOLDER",
                        help="cases or folders of them, such as real recordings, to add to the shapes")
    parser.add_argument("--tmpfs", type=Path, default=Path("/dev/shm"))
    parser.add_argument("--runs", type=int, default=5, help="of each command, after one to warm up")
    parser.add_argument("--exporter", action="store_true", help="also run perf's exporter, which takes minutes")
    parser.add_argument("--baseline", type=Path, metavar="PT2DB", help="another build, to run side by side with ours")
    parser.add_argument("--forge", type=Path, metavar="PYTHON", help="one with the newest pandas, and pyarrow")
    parser.add_argument("--only", action="append", choices=names, help="print just this table")
    options = parser.parse_args()
    if options.baseline and not (options.baseline.is_file() and os.access(options.baseline, os.X_OK)):
        parser.error(f"{options.baseline} is not an executable")
    if "baseline" in (options.only or ()) and not options.baseline:
        parser.error("the table baseline needs --baseline, or make's BASELINE")
    return options


def print_table(heading, rows):
    """As Markdown, to be read as it is or pasted."""
    if not rows:
        return
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{heading}\n")
    for first, *rest in lines:
        print("| " + " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + " |", flush=True)


def main():
    known = all_sections()
    options = parse_command_line(list(known))
    with (tempfile.TemporaryDirectory(prefix="pt2db-bench-", dir=options.tmpfs) as tmpfs,
          tempfile.TemporaryDirectory(prefix="bench-", dir=options.build) as disk):
        bench = Bench(options, Path(tmpfs).resolve(), Path(disk).resolve())
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        print(f"{output_of(bench.program, '--version').strip()}; {output_of(*perf_command('version')).strip()}; "
              f"{len(os.sched_getaffinity(0))} cores of {cpu[1] if cpu else 'an unknown CPU'}; "
              f"medians of {options.runs} runs")
        for name in options.only or known:
            print_table(known[name].__doc__.strip(), list(known[name].run(bench)))


if __name__ == "__main__":
    main()
