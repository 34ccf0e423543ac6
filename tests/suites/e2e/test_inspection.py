"""pt2db info and pt2db dump."""

import re

import pytest

from tests.generators.formats import elf
from tests.suites.flavours import builds
from tests.tools.checker.perf import Perf
from .support import assert_same

INTEL_NAMES = {"PTWRITE": "PTW", "TraceSTOP": "TraceStop"}


@builds("plain", "asan")
def test_info_describes_the_recording_and_its_binaries(pt2db, cases):
    case = cases("missing-binary")
    text = pt2db.output("info", *case.args, case.input, cwd=case.folder)
    for fact in (case.truth["command"], "softpt CPU", "intel_pt/", "dummy:u"):
        assert fact in text
    for root in ("symfs", "withheld"):
        for path in filter(lambda path: path.is_file(), (case.folder / root).rglob("*")):
            recorded = f"/{path.relative_to(case.folder / root)}"
            assert recorded in text and elf.build_id(path.read_bytes()).hex() in text
    assert re.search(r"found +symfs/opt/demo/plugin1.so", text) and re.search(r"missing +/opt/demo/plugin2.so", text)


@builds("plain", "asan")
@pytest.mark.parametrize("command", ["info", "dump"])
def test_other_files_are_refused(pt2db, command):
    (pt2db.scratch / "notes").write_text("This is not a recording.\n" * 20)
    result = pt2db.run(command, "notes")
    assert (result.returncode, result.stdout) == (1, "") and re.fullmatch("pt2db: .*notes.*\n", result.stderr)


def both_dumps(pt2db, case):
    return (b"".join(Perf(case, pt2db.home).script("-D", "--itrace=e")).decode(errors="replace"),
            pt2db.output("dump", case.input, cwd=case.folder))


def perfs_items(text):
    """The offset in the file and the name of each record and packet.  perf counts a packet's from its buffer."""
    items, buffer_at = set(), 0
    for line in text.splitlines():
        if record := re.search(r"(0x\w+) \[(0x\w+)\]: PERF_RECORD_(\w+)", line):
            items.add((int(record[1], 16), record[3]))
            buffer_at = int(record[1], 16) + int(record[2], 16) if record[3] == "AUXTRACE" else 0
        elif buffer_at and (packet := re.match(r"\.  (\w{8}):  (?:\w\w )+ *([A-Z][\w.]+)", line)):
            items.add((buffer_at + int(packet[1], 16), INTEL_NAMES.get(packet[2], packet[2])))
    return sorted(item for item in items if item[1] != "PAD")


@builds("plain", "asan")
@pytest.mark.parametrize("name", ["encodings", "overflow", "power", "event-trace", "pebs", "vm-guest-code"])
def test_dump_has_the_records_and_packets_of_perfs(pt2db, cases, name):
    perfs, ours = both_dumps(pt2db, cases(name))
    found = re.findall(r"^ *(0x\w+) +(?:[0-9a-f.]+ )+ *([A-Z][\w.]+)", ours, re.M)
    assert len(found) > 100
    assert_same(perfs_items(perfs), [(int(offset, 16), name) for offset, name in found if name != "PAD"])


def test_dump_has_the_bts_records_of_perfs(pt2db, cases):
    perfs, ours = both_dumps(pt2db, cases("bts-kernel"))
    wanted = [(source, target, guess == "pred") for source, target, guess in re.findall(r"(\w+) -> (\w+) (\w+)", perfs)]
    assert len(wanted) > 100
    assert_same(wanted, [(source, target, bool(guess))
                         for source, target, guess in re.findall(r"0x(\w+) -> 0x(\w+)( predicted)?", ours)])
