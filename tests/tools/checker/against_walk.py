"""Compares branches with a scenario's truth.tsv, row by row."""
from collections import defaultdict, namedtuple

from tests.generators.scenarios.truth import MAX_LAG_NS, MAX_LEAD_NS
from .contract import HOST_PID, branch_types_for, kind_of
from .reader import unsigned
from .verdict import Failure

# A field that a decoder cannot know, or is free to choose, is None.
Expected = namedtuple("Expected", "line source target kind machine pid tid in_tx source_name target_name time")


def expected_rows(case):
    """The rows wanted in each stream: a CPU, or for BTS a thread."""
    without_code = {row["from_symbol"].partition("+")[0] for row in case.walk if row["note"] == "source-in-missing-dso"}

    def name(address, text):
        return text if address and text != "-" and text.partition("+")[0] not in without_code else None

    streams = defaultdict(list)
    for line, row in enumerate(case.walk, 2):
        source, target, kind = int(row["from"], 16), int(row["to"], 16), row["kind"]
        parts = [(source, target, row["machine"] != "-")]
        if kind in ("vmentry", "vmexit"):
            parts = [(source, 0, kind == "vmexit"), (0, target, kind == "vmentry")]
        for source, target, in_guest in parts:
            pid, tid = int(row["pid"]), int(row["tid"])
            if in_guest:
                known = case.has_guest_sideband and row["note"] != "guest-switch-pending"
                pid = tid = int(row["guest_tid"]) if known else None
            streams[int(row["tid" if case.is_bts else "cpu"])].append(Expected(
                line, source, target, None if case.is_bts and bts_hides_kind(row, without_code) else kind,
                int(row["machine"]) if in_guest else HOST_PID, pid, tid, int(row["in_tx"]),
                name(source, row["from_symbol"]), name(target, row["to_symbol"]),
                None if case.is_bts else int(row["time_ns"])))
    return streams


def bts_hides_kind(row, without_code):
    """BTS leaves the kind to the instruction at the source."""
    if row["from_symbol"].partition("+")[0] in without_code:
        return row["to"] != "0"
    return row["kind"] == "interrupt" and (row["note"] != "-" or int(row["from"], 16) >= 1 << 63)


def check(case, db, perf):
    samples, stream_name = db.samples, "tid" if case.is_bts else "cpu"
    wanted, got = expected_rows(case), defaultdict(list)
    for at, shape in enumerate(samples.shapes):
        if shape.is_branch:
            got[getattr(shape, stream_name)].append(at)

    # Addresses first, as other faults often follow from a wrong turn.
    for compare in (compare_flow, compare_details, compare_time):
        problems = []
        for key in sorted(wanted.keys() | got.keys()):
            rows, positions = wanted[key], got[key]
            for n in range(max(len(rows), len(positions))):
                if n >= len(rows):
                    line, text = len(case.walk), f": expected nothing more, got {db.describe(positions[n])}"
                else:
                    row, at = rows[n], positions[n] if n < len(positions) else None
                    line, text = row.line, compare(db, row, at)
                    text = text and f" (truth.tsv line {line}, {row.source:x} -> {row.target:x}): {text}"
                if text:
                    problems.append((line, f"{stream_name} {key}, branch {n} of {len(rows)}{text}"))
                    break
        if problems:
            raise Failure(min(problems)[1])
    return f"{sum(map(len, got.values()))} branches"


def compare_flow(db, row, at):
    shape = at is not None and db.samples.shapes[at]
    # A filter can end the trace at a known target.  perf keeps it; the contract says 0.
    targets = (row.target, 0) if (row.kind or "").startswith("end+") else (row.target,)
    if not shape or unsigned(shape.ip) != row.source or unsigned(shape.to_ip) not in targets:
        return (f"expected this {row.kind or 'branch'} ({row.source_name or '-'} -> {row.target_name or '-'}), got "
                + (db.describe(at) if shape else "nothing more"))


def compare_details(db, row, at):
    shape = db.samples.shapes[at]
    if row.kind and shape.branch_type not in branch_types_for(row.kind):
        return (f"expected branch_type {max(branch_types_for(row.kind))} ({row.kind}), got {shape.branch_type} "
                f"({kind_of(shape.branch_type)}) in sample {db.samples.ids[at]}")
    for title, wanted, got in (
            ("tid", row.tid, shape.tid), ("pid", row.pid, shape.pid), ("machine pid", row.machine, shape.machine),
            ("in_tx", row.in_tx, shape.in_tx),
            ("symbol", row.source_name, f"{db.symbol_name(shape.symbol_id)}+{shape.sym_offset:#x}"),
            ("target symbol", row.target_name if shape.to_ip else None,
             f"{db.symbol_name(shape.to_symbol_id)}+{shape.to_sym_offset:#x}")):
        if wanted is not None and wanted != got:
            return f"expected {title} {wanted}, got {got} in sample {db.samples.ids[at]}"


def compare_time(db, row, at):
    if row.time is None:
        return None
    lag = row.time - db.samples.times[at]
    # A direct call or jump writes no packet, so it may repeat a much earlier time.
    if lag < -MAX_LEAD_NS or lag > MAX_LAG_NS and row.kind not in ("call", "jmp", "end+call"):
        return (f"expected a time from {MAX_LAG_NS} ns before {row.time} to {MAX_LEAD_NS} ns after, got "
                f"{db.samples.times[at]} ({-lag:+} ns) in sample {db.samples.ids[at]}")
