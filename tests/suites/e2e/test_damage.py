"""A damaged file gives what it holds, says what it lacks, and invents nothing."""

import random

import pytest

from tests.generators.formats import perfdata as pd
from tests.suites.flavours import builds
from .support import assert_whole, branches, count_true_branches, messages, true_lines

SECONDS = 20
LOST, LOST_SAMPLES, UNKNOWN_RECORD = 2, 13, 200


def convert_bytes(pt2db, case, data):
    path = pt2db.scratch / "damaged.data"
    path.write_bytes(data)
    return pt2db.convert_with(*case.args, path, cwd=case.folder, seconds=SECONDS)


@pytest.mark.thorough
@builds("plain", "asan")
@pytest.mark.parametrize("name, cuts", [("cpu-wide", 20), ("pipe", 4), ("bts", 4)])
def test_cut_file(pt2db, cases, name, cuts):
    case = cases(name)
    true, records = true_lines(case, pt2db.home), list(pd.records(case.data))
    start, end = next(r.end for r in records if r.kind == pd.AUXTRACE_INFO), records[-1].end
    counts = []
    for n in range(1, cuts + 1):
        place = start + (end - start) * n // cuts - 1 | 1     # odd, so never between two records
        db = convert_bytes(pt2db, case, case.data[:place])
        assert messages(db, "truncated-file"), f"cut at {place}"
        counts.append(count_true_branches(db, true))
    assert counts == sorted(counts) and counts[cuts // 2] > 0
    assert counts[-1] == sum(map(len, true.values())), "only the closing FINISHED_ROUND was cut"


@builds("plain", "asan")
@pytest.mark.parametrize("features", ["kept", "absent"])
def test_killed_recorder(pt2db, cases, features):
    case = cases("cpu-wide")
    data = bytearray(case.data if features == "kept" else case.data[:list(pd.records(case.data))[-1].end])
    data[pd.DATA_SECTION_AT + 8:pd.DATA_SECTION_AT + 16] = bytes(8)
    db = convert_bytes(pt2db, case, data)
    assert messages(db, "truncated-file")
    assert_whole(case, db)


def with_record(case, kind, body):
    """A piped case with one more record, which ends with the sample_id of the last AUX record."""
    last = [record for record in pd.records(case.data) if record.kind == pd.AUX][-1]
    return case.data[:last.end] + pd.record(kind, body + case.data[last.start + 32:last.end]) + case.data[last.end:]


def test_unknown_record_is_skipped(pt2db, cases):
    case = cases("pipe")
    assert_whole(case, convert_bytes(pt2db, case, with_record(case, UNKNOWN_RECORD, bytes(40))))


@pytest.mark.parametrize("kind, body", [(LOST, [0, 4321]), (LOST_SAMPLES, [4321])])
def test_lost_records_are_reported(pt2db, cases, kind, body):
    case = cases("pipe")
    db = convert_bytes(pt2db, case, with_record(case, kind, pd.words(body)))
    (count, message), = db.rows("SELECT count, message FROM errors WHERE kind = 'lost-records'")
    assert count == 4321 or "4321" in message.replace(",", "")
    assert_whole(case, db)


def cut(data):
    return data[:len(data) * 2 // 3 | 1]


def cut_to_the_header(data):
    return data[:100]


def garbled(data):
    return random.Random(1).randbytes(len(data))


@builds("plain", "asan")
@pytest.mark.parametrize("name, file, damage", [
    ("jit", "jit-*.dump", cut), ("jit", "jit-*.dump", garbled),
    ("kernel-switch-kcore", "kallsyms", cut), ("kernel-switch-kcore", "kallsyms", garbled),
    ("kernel-switch-kcore", "kcore", cut_to_the_header), ("kernel-switch-kcore", "kcore", garbled)])
def test_damaged_companion_is_named(pt2db, cases, tmp_path, name, file, damage):
    case = cases(name).copy_to(tmp_path)
    path, = case.folder.rglob(file)
    path.write_bytes(damage(path.read_bytes()).rstrip(b"\n"))
    db = pt2db.convert(case, seconds=SECONDS)
    assert path.name in messages(db)
    assert any(branch.symbol == "compute" for branch in branches(db)), "the program itself is still decoded"
