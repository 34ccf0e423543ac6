"""Reads what a query or an export printed as rows, and says whether a later answer keeps those of an earlier one."""

import csv
import io
import json

from tests.suites.e2e.pictures import read_flame_graph, read_folded


def read_timeline(text):
    document = json.loads(text)
    return [*({**{key: value for key, value in event.items() if key != "args"},
               **{f"args.{key}": value for key, value in event.get("args", {}).items()}}
              for event in document["traceEvents"]), document["otherData"]]


READERS = {
    "csv": lambda text: list(csv.DictReader(io.StringIO(text))),
    "json": json.loads,
    "folded": lambda text: [{"stack": stack, "amount": amount} for stack, amount in sorted(read_folded(text).items())],
    "flamegraph": lambda text: [{"path": box.path, "total": box.total} for box in read_flame_graph(text)],
    "perfetto": read_timeline,
}


def rows_of(words, text):
    """`words` is the command line that printed it.  Each row is a dictionary."""
    return READERS[words[1] if words[0] == "export" else words[words.index("--format") + 1]](text)


def first_lost(released, got):
    """The first released row that `got` lacks, or has out of order; else None."""
    rest = iter(got)
    return next((row for row in released if not any(row.items() <= other.items() for other in rest)), None)
