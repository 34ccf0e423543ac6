"""Reads what a query or an export printed as rows, and says whether a later answer keeps those of an earlier one."""

import csv
import io
import json
import re
from decimal import Decimal

from tests.suites.e2e.pictures import read_flame_graph, read_folded


class Rounded(Decimal):
    """A fraction in a query's answer.  Versions of SQLite differ in how they round, so its last digit may."""

    def __eq__(self, other):
        return isinstance(other, Decimal) and abs(self - other) <= Decimal(1).scaleb(
            min(self.as_tuple().exponent, other.as_tuple().exponent))


def read_csv(text):
    return [{column: Rounded(value) if re.fullmatch(r"-?\d+\.\d+", value) else value for column, value in row.items()}
            for row in csv.DictReader(io.StringIO(text))]


def read_timeline(text):
    document = json.loads(text)
    return [*({**{key: value for key, value in event.items() if key != "args"},
               **{f"args.{key}": value for key, value in event.get("args", {}).items()}}
              for event in document["traceEvents"]), document["otherData"]]


READERS = {
    "csv": read_csv,
    "json": lambda text: json.loads(text, parse_float=Rounded),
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
