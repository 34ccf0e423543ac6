"""What takes extra steps with perf takes none here, and files that went through those steps work too."""

import re
from operator import attrgetter

import pytest

from tests.generators.case import Case
from tests.suites.flavours import builds
from tests.tools.checker.against_walk import expected_rows
from .support import addresses, assert_passes_checker, assert_same_groups, branches, grouped, messages

GUESTS = ["vm-time", "vm-time-wrap", "vm-guest-code", "perf-bug-guest-switch"]
TSC_RANGE = 1 << 56     # a packet holds no more


def true_offsets(case):
    return {int(row["vmcs_packet"], 16): int(row["tsc_offset"], 16) for row in case.table("vmcs.tsv")}


@builds("plain", "asan")
@pytest.mark.parametrize("name", [*GUESTS, "vm-guest-sideband"])
def test_dry_run_prints_the_offsets(pt2db, cases, name):
    case, output = cases(name), pt2db.scratch / "out.db"
    text = pt2db.output("--vm-time-correlation=dry-run", *case.args, "perf.data", output, cwd=case.folder)
    found = re.findall(r"VMCS: (\w+) +TSC Offset (\w+)", text)
    assert ({int(vmcs, 16): int(offset, 16) % TSC_RANGE for vmcs, offset in found}
            == {vmcs: offset % TSC_RANGE for vmcs, offset in true_offsets(case).items()})
    assert not output.exists()


def test_known_offsets(pt2db, cases):
    case = cases("vm-time")
    known = " ".join(f"{offset:#x}:{vmcs:#x}" for vmcs, offset in true_offsets(case).items())
    assert_passes_checker(pt2db, case, options=[f"--vm-time-correlation={known}"])


@pytest.mark.parametrize("name, file", [*((name, "perf.data.correlated") for name in GUESTS),
                                        ("jit", "perf.data.injected")])
def test_file_that_perf_has_prepared(pt2db, cases, name, file):
    assert_passes_checker(pt2db, Case(cases(name).folder, file))


def test_guest_vmlinux(pt2db, cases):
    case = cases("vm-time")
    db = pt2db.convert_with("--symfs", "symfs", "--guestvmlinux", "guest-vmlinux", case.input, cwd=case.folder)
    assert_true_addresses(case, db)
    assert messages(db) == ""


def assert_true_addresses(case, db):
    wanted = {cpu: [(row.source, row.target) for row in rows] for cpu, rows in expected_rows(case).items()}
    assert_same_groups(wanted, grouped(branches(db), attrgetter("cpu"), addresses))


@builds("plain", "asan")
@pytest.mark.parametrize("name", ["vm-time", "vm-time-wrap", "perf-bug-guest-switch"])
def test_timeless_decoding(pt2db, cases, name):
    db = pt2db.convert(cases(name), "--itrace=Z")
    assert_true_addresses(cases(name), db)
    assert {branch.time for branch in branches(db)} == {0}
