"""Reads what a query or an export printed as rows, and says whether a later answer keeps those of an earlier one."""

import base64
import csv
import io
import json
import re
from decimal import Decimal
from xml.etree import ElementTree

from tests.suites.e2e.pictures import SVG, read_flame_graph, read_folded
from .pftrace import read_pftrace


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


def tint(colour):
    hue, saturation = map(int, re.match(r"hsl\((\d+),(\d+)%", colour).groups())
    return "grey" if not saturation else "blue" if 180 < hue < 270 else "red"


def read_boxes(text):
    return [{"path": box.path, "total": box.total} for box in read_flame_graph(text)]


def read_tinted_boxes(text):
    """With --vs-typical the colours have a meaning."""
    colours = [box.get("fill") for box in ElementTree.fromstring(text).findall(f"{SVG}svg/{SVG}rect")]
    return [{**row, "tint": tint(colour)} for row, colour in zip(read_boxes(text), colours, strict=True)]


READERS = {
    "csv": read_csv,
    "json": lambda text: json.loads(text, parse_float=Rounded),
    "folded": lambda text: [{"stack": stack, "amount": amount} for stack, amount in sorted(read_folded(text).items())],
    "flamegraph": read_boxes,
    "perfetto": read_timeline,
    "pftrace": lambda text: read_pftrace(base64.b64decode(text)),
}


def rows_of(words, text):
    """`words` is the command line that printed it.  Each row is a dictionary."""
    if "--vs-typical" in words:
        return read_tinted_boxes(text)
    return READERS[words[1] if words[0] == "export" else words[words.index("--format") + 1]](text)


def first_lost(released, got):
    """The first released row that `got` lacks, or has out of order; else None."""
    rest = iter(got)
    return next((row for row in released if not any(row.items() <= other.items() for other in rest)), None)
