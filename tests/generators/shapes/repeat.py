"""Makes a long recording of a short one by softpt, per CPU and with MTC: its thread goes through the same code again
and again, and a little trace is lost in between, which ends its frames.

Each run comes a whole number of turns of the 16-bit crystal counter after the last.  So MTC and TMA packets stay
as they are, and only TSC packets and the times of records change.
"""

import re
import struct

from tests.generators.case import Case
from tests.generators.formats import perfdata as pd

CRYSTAL_TURN = 1 << 16
# Where 64-bit fields lie in a record.  A negative offset is in its sample_id.
TIME_AT, AUX_OFFSET_AT, AUXTRACE_OFFSET_AT, AUXTRACE_REFERENCE_AT = -24, 8, 16, 24
CPU_AT, AUXTRACE_CPU_AT, AUXTRACE_SIZE, EXIT_TIME_AT = -16, 40, 48, 24
AUX_FLAGS_AT, FEATURE_BITS_AT, TRUNCATED = 24, 72, 1
# A TSC packet is known by the TMA that follows it, after any padding, and by its value.
TSC_PACKET = re.compile(rb"\x19(?=.{7}\x00*\x02\x73)", re.DOTALL)


def word(data, at, size=8):
    return int.from_bytes(data[at:at + size], "little")


def read_clock(data, records):
    """The TSC ticks in a turn of the crystal counter, or a multiple, and a function from ticks to nanoseconds."""
    info = next(record for record in records if record.kind == pd.AUXTRACE_INFO)
    _, shift, mult, *_, tsc_to_ctc, _ = struct.unpack_from("<14Q", data, info.start + 16)
    return CRYSTAL_TURN * tsc_to_ctc, lambda ticks: ticks * mult >> shift


class Run:
    """The records of one run, and where the fields lie that differ in the next."""

    def __init__(self, data, records):
        self.data = data[records[0].start:records[-1].end]
        self.times, self.ticks, self.offsets, self.aux_bytes = [], [], [], {}
        self.exits, self.execs, self.last_aux_flags = [], [], None
        for kind, start, end in records:
            self.add(kind, start - records[0].start, end - records[0].start)

    def add(self, kind, start, end):
        data = self.data
        if kind == pd.AUXTRACE:
            cpu, reference = word(data, start + AUXTRACE_CPU_AT, 4), word(data, start + AUXTRACE_REFERENCE_AT)
            self.offsets.append((start + AUXTRACE_OFFSET_AT, cpu))
            self.aux_bytes[cpu] = self.aux_bytes.get(cpu, 0) + end - start - AUXTRACE_SIZE
            packets = TSC_PACKET.finditer(data, start + AUXTRACE_SIZE, end)
            self.ticks += [start + AUXTRACE_REFERENCE_AT,
                           *(found.end() for found in packets if abs(word(data, found.end(), 7) - reference) < 1 << 32)]
        elif kind != pd.FINISHED_ROUND:
            self.times.append(end + TIME_AT)
        if kind == pd.AUX:
            self.offsets.append((start + AUX_OFFSET_AT, word(data, end + CPU_AT, 4)))
            self.last_aux_flags = start + AUX_FLAGS_AT
        elif kind == pd.COMM:
            self.execs.append(slice(start, end))
        elif kind == pd.EXIT:
            self.exits.append(slice(start, end))
            self.times.append(start + EXIT_TIME_AT)

    def duration_ticks(self):
        values = [word(self.data, at, 7) for at in self.ticks]
        return max(values) - min(values)

    def shifted(self, number, ticks, ns, is_last):
        data = bytearray(self.data)
        for at, more in [*((at, ns) for at in self.times), *((at, ticks) for at in self.ticks),
                         *((at, number * self.aux_bytes[cpu]) for at, cpu in self.offsets)]:
            struct.pack_into("<Q", data, at, word(data, at) + more)
        data[self.last_aux_flags] |= 0 if is_last else TRUNCATED
        for record in reversed([*(self.execs if number else ()), *(() if is_last else self.exits)]):
            del data[record]
        return data


def repeat(case, folder, runs):
    """A new case with `runs` times the samples of `case`."""
    data = case.data
    records = list(pd.records(data))
    first = 1 + [record.kind for record in records].index(pd.FINISHED_INIT)
    run, (turn_ticks, to_ns) = Run(data, records[first:]), read_clock(data, records)
    period = (run.duration_ticks() // turn_ticks + 2) * turn_ticks

    folder.mkdir()
    (folder / "symfs").symlink_to(case.folder / "symfs")
    with open(folder / "perf.data", "wb") as file:
        file.write(data[:records[first].start])
        for number in range(runs):
            file.write(run.shifted(number, number * period, to_ns(number * period), number == runs - 1))
        write_features(file, data, records[-1].end)
    return Case(folder)


def write_features(file, data, table_at):
    """Ends the file.  The index of AUXTRACE records, which a reader can do without, is left out."""
    data_at, end = word(data, pd.DATA_SECTION_AT), file.tell()
    bits = word(data, FEATURE_BITS_AT, 32)
    numbers = [number for number in range(256) if bits >> number & 1]
    sections = [struct.unpack_from("<QQ", data, table_at + 16 * n)
                for n, number in enumerate(numbers) if number != pd.F_AUXTRACE]
    moved = end + 16 * len(sections) - table_at
    file.write(b"".join(pd.pack("QQ", at + moved, size) for at, size in sections) + data[table_at:])
    file.seek(pd.DATA_SECTION_AT)
    file.write(pd.pack("QQ", data_at, end - data_at))
    file.seek(FEATURE_BITS_AT)
    file.write((bits & ~(1 << pd.F_AUXTRACE)).to_bytes(32, "little"))
