"""The perf.data container, in the layout that `perf record` uses.

A clock, where one is asked for, has the `shift`, `mult` and `zero` that turn TSC ticks into perf time.
"""

import struct
from collections import namedtuple
from dataclasses import dataclass, field

from . import packets

MMAP, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2, AUX, ITRACE_START = 1, 3, 4, 5, 7, 9, 10, 11, 12
SWITCH, SWITCH_CPU_WIDE, KSYMBOL, TEXT_POKE, AUX_OUTPUT_HW_ID = 14, 15, 17, 20, 21
ATTR, TRACING_DATA, FINISHED_ROUND, ID_INDEX, AUXTRACE_INFO, AUXTRACE = 64, 66, 68, 69, 70, 71
THREAD_MAP, CPU_MAP, EVENT_UPDATE, TIME_CONV, FEATURE, COMPRESSED, FINISHED_INIT = 73, 74, 78, 79, 80, 81, 82

MISC_KERNEL, MISC_USER, MISC_GUEST_KERNEL = 1, 2, 4
MISC_COMM_EXEC = MISC_SWITCH_OUT = MISC_FORK_EXEC = 1 << 13
MISC_PREEMPT, MISC_BUILD_ID_SIZE = 1 << 14, 1 << 15

S_IP, S_TID, S_TIME, S_ADDR, S_CPU, S_PERIOD, S_RAW = 1, 2, 4, 8, 1 << 7, 1 << 8, 1 << 10
S_IDENTIFIER, S_REGS_INTR, S_AUX = 1 << 16, 1 << 18, 1 << 20
READ_ID, READ_LOST = 4, 16

ATTR_BITS = dict(disabled=0, inherit=1, exclude_user=4, exclude_kernel=5, exclude_hv=6,
                 mmap=8, comm=9, enable_on_exec=12, task=13, precise_high=16,
                 sample_id_all=18, exclude_guest=20, mmap2=23, comm_exec=24,
                 context_switch=26, ksymbol=29, bpf_event=30, aux_output=31, text_poke=33)
SOFTWARE, DUMMY = 1, 9      # the type and config of the event that carries side-band

F_TRACING_DATA, F_BUILD_ID, F_HOSTNAME, F_OSRELEASE, F_VERSION, F_ARCH, F_NRCPUS = range(1, 8)
F_CPUDESC, F_CPUID, F_TOTAL_MEM, F_CMDLINE, F_EVENT_DESC, F_CPU_TOPOLOGY, F_NUMA_TOPOLOGY = range(8, 15)
F_PMU_MAPPINGS, F_GROUP_DESC, F_AUXTRACE, F_CACHE, F_SAMPLE_TIME, F_CPU_PMU_CAPS, F_LAST = 16, 17, 18, 20, 21, 28, 32

INTEL_PT, INTEL_BTS = 1, 2
MAGIC, HEADER_SIZE, PIPE_HEADER_SIZE, DATA_SECTION_AT = b"PERFILE2", 104, 16, 40

Record = namedtuple("Record", "kind start end")


def pack(layout, *values):
    """Little-endian, and negative numbers wrap as they do in C."""
    return struct.pack("<" + layout, *(
        value % (1 << 8 * struct.calcsize("<" + code)) for code, value in zip(layout, values, strict=True)))


def words(values):
    return pack("Q" * len(values), *values)


def pad(data, unit=8):
    return bytes(data) + bytes(-len(data) % unit)


def cstring(text, unit=8):
    return pad(text.encode() + b"\0", unit)


def header_string(text):
    data = cstring(text, 64)
    return pack("I", len(data)) + data


def header_strings(texts):
    return pack("I", len(texts)) + b"".join(map(header_string, texts))


def record(kind, body=b"", misc=0):
    return pack("IHH", kind, misc, 8 + len(body)) + body


def zstd_frame(blocks):
    """A block is up to 128 KiB: bytes, or a pair of a byte's value and how often it is repeated."""
    frame = [bytes.fromhex("28b52ffd0038")]
    for number, block in enumerate(blocks, 1):
        is_run = isinstance(block, tuple)
        body, size = (bytes(block[:1]), block[1]) if is_run else (block, len(block))
        frame.append(pack("I", size << 3 | is_run << 1 | (number == len(blocks)))[:3] + body)
    return b"".join(frame)


def compressed(stream):
    """The records in which `perf record -z` carries a zstd stream."""
    return b"".join(record(COMPRESSED, stream[at:at + 60_000]) for at in range(0, len(stream), 60_000))


def mmap2_body(pid, tid, start, size, offset, path, inode, prot=5):
    """`inode` is the device's major and minor number, the inode and its generation."""
    return pack("IIQQQIIQQII", pid, tid, start, size, offset, *inode, prot, 2) + cstring(path)


def machine_features(host, release, version, cpu_count, cpu_name, cpuid, memory_kb, command, pmus):
    return {
        F_HOSTNAME: header_string(host), F_OSRELEASE: header_string(release), F_VERSION: header_string(version),
        F_ARCH: header_string("x86_64"), F_NRCPUS: pack("II", cpu_count, cpu_count),
        F_CPUDESC: header_string(cpu_name), F_CPUID: header_string(cpuid), F_TOTAL_MEM: pack("Q", memory_kb),
        F_CMDLINE: header_strings(command),
        F_PMU_MAPPINGS: pack("I", len(pmus)) + b"".join(
            pack("I", number) + header_string(name) for number, name in pmus.items())}


def is_piped(data):
    return data[8:16] == pack("Q", PIPE_HEADER_SIZE)


def records(data):
    """Yields where each record of a file lies, with the payload that follows some, until one makes no sense."""
    if is_piped(data):
        at, size = PIPE_HEADER_SIZE, len(data)
    else:
        at, size = struct.unpack_from("<QQ", data, DATA_SECTION_AT)
    end = min(at + size, len(data))
    while at + 8 <= end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if size < 8:
            return
        if kind == AUXTRACE:
            size += int.from_bytes(data[at + 8:at + 16], "little")
        elif kind == TRACING_DATA:
            size += int.from_bytes(data[at + 8:at + 12], "little") + 7 & ~7
        yield Record(kind, at, at + size)
        at += size


@dataclass(eq=False)
class Event:
    name: str
    type: int
    config: int
    sample_type: int
    flags: list
    period: int = 1
    read_format: int = READ_ID
    aux_watermark: int = 0
    aux_sample_size: int = 0
    regs_intr: int = 0
    on_all_threads: bool = False                # even where the other events follow one
    ids: list = field(default_factory=list)     # one per ring buffer

    def attr(self, size):
        flags = sum(1 << ATTR_BITS[name] for name in {"sample_id_all", *self.flags})
        data = pack("IIQQQQQ", self.type, size, self.config, self.period, self.sample_type, self.read_format,
                    flags).ljust(96, b"\0")
        data += pack("QIHHI", self.regs_intr, self.aux_watermark, 0, 0, self.aux_sample_size)
        return data.ljust(size, b"\0")[:size]

    def fields(self, *values):
        return b"".join(data for bit, data in values if self.sample_type & bit)

    def trailer(self, pid=0, tid=0, time=0, cpu=0, ident=0):
        """The sample_id that ends every kernel record but SAMPLE."""
        return self.fields((S_TID, pack("II", pid, tid)), (S_TIME, pack("Q", time)),
                           (S_CPU, pack("II", cpu, 0)), (S_IDENTIFIER, pack("Q", ident)))

    def sample(self, ident, ip, pid, tid, time, cpu, raw=b"", aux=b""):
        return self.fields(
            (S_IDENTIFIER, pack("Q", ident)), (S_IP, pack("Q", ip)),
            (S_TID, pack("II", pid, tid)), (S_TIME, pack("Q", time)),
            (S_CPU, pack("II", cpu, 0)), (S_PERIOD, pack("Q", self.period)),
            (S_RAW, pack("I", len(raw)) + raw), (S_AUX, pack("Q", len(aux)) + aux))


class PerfFile:
    def __init__(self, events, attr_size=128):
        self.events, self.attr_size = events, attr_size
        self.data = bytearray()
        self.aux_records = None     # their offsets in `data`, once the file has a trace
        self.features = {}

    def number_events(self, first_id, ring_count):
        for n, event in enumerate(self.events):
            event.ids = [first_id + n * ring_count + ring for ring in range(ring_count)]

    def add(self, data):
        self.data += data

    def add_synthesized(self, kind, body, misc=0):
        """A kernel-style record made up by perf itself: its sample_id is all zero."""
        self.add(record(kind, body + self.events[0].trailer(), misc))

    def add_time_conv(self, clock):
        self.add(record(TIME_CONV, pad(pack("QQQQQBB", clock.shift, clock.mult, clock.zero, 0, 0, 1, 0))))

    def add_id_index(self, rings):
        """`rings` holds the (cpu, tid) of each ring buffer."""
        entries = [pack("QQQQ", event.ids[n], n, cpu, -1 if event.on_all_threads else tid)
                   for event in self.events for n, (cpu, tid) in enumerate(rings)]
        self.add(record(ID_INDEX, pack("Q", len(entries)) + b"".join(entries)))

    def add_thread_map(self, tids):
        self.add(record(THREAD_MAP, pack("Q", len(tids)) + b"".join(pack("Q", tid) + bytes(16) for tid in tids)))

    def add_cpu_map(self, cpus):
        self.add(record(CPU_MAP, pad(pack("HH" + "H" * len(cpus), 0, len(cpus), *cpus))))

    def add_auxtrace_info(self, kind, pmu, clock, rest):
        self.aux_records = []
        self.add(record(AUXTRACE_INFO, pack("IIQQQQQ", kind, 0, pmu, clock.shift, clock.mult, clock.zero, 1) + rest))

    def add_bts_info(self, pmu, clock, snapshot=False):
        self.add_auxtrace_info(INTEL_BTS, pmu, clock, pack("Q", snapshot))

    def add_pt_info(self, pmu, clock, have_sched_switch, tsc_to_ctc, snapshot=False, per_cpu=True, nonturbo=None,
                    address_filter="", event_trace=False):
        """Without `nonturbo`, the record ends where that of perf 4.3 does."""
        rest = words([packets.TSC, packets.NORETCOMP, have_sched_switch, snapshot, per_cpu, packets.MTC,
                      15 << packets.MTC_PERIOD_AT, *tsc_to_ctc, packets.CYC])
        if nonturbo:
            rest += pack("QQ", nonturbo, len(address_filter))
            rest += (cstring(address_filter) if address_filter else b"") + pack("Q", event_trace)
        self.add_auxtrace_info(INTEL_PT, pmu, clock, rest)

    def add_auxtrace(self, data, offset, reference, index, tid, cpu):
        data = pad(data)
        self.aux_records.append(len(self.data))
        self.add(record(AUXTRACE, pack("QQQIIII", len(data), offset, reference, index, tid, cpu, 0)) + data)

    def add_build_id(self, path, build_id, misc, with_size=True):
        body = pack("I", -1) + build_id + pack("I", 20 * with_size) + cstring(path, 64)
        self.features[F_BUILD_ID] = self.features.get(F_BUILD_ID, b"") + record(
            0, body, misc | MISC_BUILD_ID_SIZE * with_size)

    def all_features(self):
        return self.features | {F_EVENT_DESC: pack("II", len(self.events), self.attr_size) + b"".join(
            e.attr(self.attr_size) + pack("I", len(e.ids)) + header_string(e.name) + words(e.ids)
            for e in self.events)}

    def contents(self):
        ids = attrs = b""
        for event in self.events:
            attrs += event.attr(self.attr_size) + pack("QQ", HEADER_SIZE + len(ids), 8 * len(event.ids))
            ids += words(event.ids)
        data_at = HEADER_SIZE + len(ids) + len(attrs)

        features = self.all_features()
        if self.aux_records is not None:
            features[F_AUXTRACE] = pack("Q", len(self.aux_records)) + b"".join(
                pack("QQ", data_at + at, 48) for at in self.aux_records)
        table = sections = b""
        sections_at = data_at + len(self.data) + 16 * len(features)
        for bit in sorted(features):
            table += pack("QQ", sections_at + len(sections), len(features[bit]))
            sections += features[bit]

        head = MAGIC + words([HEADER_SIZE, self.attr_size + 16, HEADER_SIZE + len(ids), len(attrs), data_at,
                              len(self.data), 0, 0])
        head += sum(1 << bit for bit in features).to_bytes(32, "little")
        return head + ids + attrs + self.data + table + sections

    def piped_contents(self):
        """As from `perf record -o -`, where attrs and features are records."""
        attrs = [record(ATTR, event.attr(self.attr_size) + words(event.ids)) for event in self.events]
        features = [record(FEATURE, pack("Q", number) + body)
                    for number, body in [*sorted(self.all_features().items()), (F_LAST, b"")]]
        return b"".join([MAGIC, pack("Q", PIPE_HEADER_SIZE), *attrs, *features, self.data])
