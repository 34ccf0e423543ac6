"""Fails if a file of src/ uses one that stands above it, or if files use each other in a circle.

The order of the folders is that of the table in docs/architecture.md.  A file uses another if it includes its header
or if its object file needs one of its symbols, and NAME.c and NAME.h count as one.
"""

import argparse
import graphlib
import re
import subprocess
import sys
from pathlib import Path


def folder_order(architecture):
    """From the top down."""
    return re.findall(r"^\| `(\w+)/` \|", architecture.read_text(), re.M)


def module_of(path):
    return f"{path.parent.name}/{path.stem}"


def uses_by_include(source):
    for path in sorted(source.glob("*/*.[ch]")):
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            if (source / name).exists():    # the others are generated
                yield module_of(path), module_of(source / name), f"includes {name}"


def symbols_of(path, option):
    listing = subprocess.run(["nm", "--portability", "--extern-only", option, path], check=True, text=True,
                             stdout=subprocess.PIPE).stdout
    return [line.split()[0] for line in listing.splitlines()]


def uses_by_symbol(source, objects):
    paths = [objects / path.relative_to(source).with_suffix(".o") for path in sorted(source.glob("*/*.c"))]
    homes = {symbol: module_of(path) for path in paths for symbol in symbols_of(path, "--defined-only")}
    for path in paths:
        for symbol in symbols_of(path, "--undefined-only"):
            if symbol in homes:
                yield module_of(path), homes[symbol], f"needs {symbol}"


def circles(reasons):
    """Each is reported once, and then broken, to find the next."""
    graph = {}
    for user, used in reasons:
        graph.setdefault(user, set()).add(used)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        yield "a circle: " + "; ".join(f"{user} {reasons[user, used]}" for user, used in zip(circle, circle[1:]))
        graph[circle[0]].remove(circle[1])


def faults(source, objects, architecture):
    order = folder_order(architecture)
    folders = {path.parent.name for path in source.glob("*/*.[ch]")}
    if folders != set(order):
        return [f"{architecture} and {source} differ in the folders {', '.join(sorted(folders ^ set(order)))}"]
    uses = [*uses_by_symbol(source, objects), *uses_by_include(source)]
    reasons = {(user, used): reason for user, used, reason in uses if user != used}
    upward = {(user, used): reason for (user, used), reason in reasons.items()
              if order.index(used.split("/")[0]) < order.index(user.split("/")[0])}
    return [*(f"{user} {reason}, which stands above it" for (user, _), reason in upward.items()),
            *circles({pair: reason for pair, reason in reasons.items() if pair not in upward})]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder src")
    parser.add_argument("objects", type=Path, help="a folder with an object file for each of its C files")
    parser.add_argument("architecture", type=Path, help="the page with the table of folders")
    found = faults(**vars(parser.parse_args()))
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
