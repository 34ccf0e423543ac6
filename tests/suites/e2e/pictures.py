"""Readers of what `pt2db export` writes, and what they should find."""

import contextlib
import json
import shutil
import sqlite3
from collections import Counter, defaultdict, namedtuple
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"

# For functions of the needle case: a name to give each, and how that must be shown.
HOSTILE = {
    "handle_request": (b"</text><script>window.hit=1</script>", "</text><script>window.hit=1</script>"),
    "validate": (b"=1+1", "=1+1"),
    "checksum": (b"\"it's\" \\ &amp; ]]> <!--", "\"it's\" \\ &amp; ]]> <!--"),
    "insert": (b"\x1b[2Jred\nline\t", r"\x1b[2Jred\x0aline\x09"),
    "rehash": (b"[u8; 4]", "[u8; 4]"),
    "write_log": (b"caf\xc3\xa9 \xff\xc3", r"café \xff\xc3"),
    "wait_for_disk": (b'" onclick="window.hit=1', '" onclick="window.hit=1'),
}

Box = namedtuple("Box", "path start total tip")
Slice = namedtuple("Slice", "path call_id start end")


def changed_copy(db, script):
    path = shutil.copy(db.path, db.path.with_name("changed.db"))
    with contextlib.closing(sqlite3.connect(path)) as copy:
        copy.executescript(script)
    return path


def with_hostile_names(db):
    return changed_copy(db, "".join(f"UPDATE symbols SET name = CAST(x'{raw.hex()}' AS TEXT) WHERE name = '{name}';"
                                    for name, (raw, _) in HOSTILE.items()))


def slow_call(db, case, function):
    """The id of the needle case's request that is slow in this function."""
    request, = (needle["request"] for needle in case.truth["needles"] if needle["function"] == function)
    return db.column("SELECT id FROM calls_view WHERE symbol = 'handle_request' ORDER BY id")[request - 1]


def stored_slices(db):
    """For each tid, its frames in order of entry."""
    paths, slices = {0: ()}, defaultdict(list)
    for tid, id, parent, name, start, end in db.execute(
            "SELECT tid, id, parent_id, symbol, call_time, return_time FROM calls_view WHERE id > 0 ORDER BY id"):
        paths[id] = (*paths[parent], name)
        slices[tid].append(Slice(paths[id], id, start, end))
    return dict(slices)


def read_folded(text):
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    stacks = Counter({tuple(stack.split(";")): int(amount) for stack, amount in lines})
    assert len(stacks) == len(lines)
    return stacks


def read_flame_graph(text):
    """A box's parent is the one that is drawn above it."""
    boxes, above = [], []
    for element in ElementTree.fromstring(text).findall(SVG + "svg"):
        y = int(element.get("y"))
        while above and above[-1][0] >= y:
            above.pop()
        parent = above[-1][1] if above else None
        box = Box((*(parent.path if parent else ()), element.findtext(SVG + "text")), int(element.get("data-start")),
                  int(element.get("data-total")), element.findtext(SVG + "title"))
        boxes.append(box)
        above.append((y, box))
        assert not parent or parent.start <= box.start and box.start + box.total <= parent.start + parent.total
        for attribute, amount in (("x", box.start), ("width", box.total)):
            assert abs(float(element.get(attribute).rstrip("%")) - 100 * amount / boxes[0].total) < 0.001
    return boxes


class Timeline:
    """Times are the database's again, in ns."""

    def __init__(self, text):
        document = json.loads(text)
        origin, = map(int, document["otherData"].values())
        self.events = [{**event, "ns": origin + round(event["ts"] * 1e6) // 1000} for event in document["traceEvents"]]

    def thread_names(self):
        return {event["tid"]: event["args"]["name"] for event in self.events if event["name"] == "thread_name"}

    def of(self, category, phase="i"):
        return [event for event in self.events if event.get("cat") == category and event["ph"] == phase]

    def slices(self):
        """For each tid, in order of entry.  A reader sorts by time, so that order alone must nest."""
        slices, stacks, latest = defaultdict(list), defaultdict(list), {}
        for event in (event for event in self.events if event["ph"] in "BE"):
            tid = event["tid"]
            track, stack = slices[tid], stacks[tid]
            assert event["ts"] > latest.get(tid, -1)
            latest[tid] = event["ts"]
            if event["ph"] == "B":
                path = (*(track[stack[-1]].path if stack else ()), event["name"])
                stack.append(len(track))
                track.append(Slice(path, int(event["cat"].removeprefix("call=")), event["ns"], None))
            else:
                at = stack.pop()
                assert track[at].path[-1] == event["name"]
                track[at] = track[at]._replace(end=event["ns"])
        assert not any(stacks.values())
        return dict(slices)
