"""The first inputs of each target, made of generated cases.  A target's source says how it reads them."""

import gzip
import lzma
import re
import shutil
import struct
import tempfile
from pathlib import Path

from tests.generators.cases import SCENARIOS
from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.softpt.make import WORKLOADS
from tests.tools.runners.process import output_of

TRACE_BYTES, MOST_REGIONS = 3000, 7
SMALL_PROGRAMS = ["i386", "tricks-pop"]
PT_LOAD, PF_X = 1, 1
BTS_SNAPSHOT_AT, PT_SNAPSHOT_AT = 56, 80    # in AUXTRACE_INFO
HAS_EVENT_TRACE, HAS_OFFSETS = 4, 8
ONLY_INSPECTS, HAS_SMALL_PIECES, HAS_GUEST_CODE = 8, 16, 32
# A jump over perf's marker, then a conditional branch for each bit.
EMULATED_PTWRITE = b"\xeb\x10\x0f\x0bperf,ptwrite  " + b"\x72\x00\xeb\xfc"
BUILDS = ["gcc -O2 -g -shared -fPIC -DVARIANT=1 plugin.c", "gcc -O2 -gdwarf-4 -gz -shared -fPIC -DVARIANT=2 plugin.c",
          "gcc -O2 -g -c -DVARIANT=1 plugin.c", "gcc -O2 -g -fcf-protection calc.c", "g++ -O2 -g1 unwind.cc",
          "gcc -O2 -g -m32 -ffreestanding -nostdlib -static i386.c"]


def code_segments(image):
    """The address and the bytes of each executable segment of a 64-bit ELF file."""
    table, count = struct.unpack_from("<Q16xH", image, 32)
    for kind, flags, offset, address, size in (struct.unpack_from("<IIQQ8xQ", image, table + 56 * n)
                                               for n in range(count)):
        if kind == PT_LOAD and flags & PF_X:
            yield address, image[offset:offset + size]


def regions(case):
    """The code that a scenario maps, by address."""
    symfs, found = case.folder / "symfs", {}
    for kind, start, end in pd.records(case.data):
        if kind in (pd.MMAP, pd.MMAP2):
            name = case.data[start + (40 if kind == pd.MMAP else 72):end].split(b"\0")[0].decode()
            path = symfs / ("vmlinux" if name.startswith("[kernel") else name.lstrip("/"))
            if path.is_file() and (image := path.read_bytes()).startswith(b"\x7fELF"):
                for _, code in code_segments(image):
                    found.setdefault(struct.unpack_from("<Q", case.data, start + 16)[0], code)
    return list(found.items())[:MOST_REGIONS]


def world(case):
    mapped = regions(case)
    return bytes([0, len(mapped)]) + b"".join(pd.pack("QH", start, len(code)) + code for start, code in mapped)


def traces(case):
    """The start of each stream."""
    streams = {}
    for kind, start, end in pd.records(case.data):
        if kind == pd.AUXTRACE:
            streams.setdefault(case.data[start + 32:start + 36], bytearray()).extend(case.data[start + 48:end])
    return [bytes(stream[:TRACE_BYTES]) for stream in streams.values()]


def as_pipe(data):
    """The same events and records, as `perf record -o -` writes them."""
    entry_size, attrs_at, attrs_size, data_at, data_size = struct.unpack_from("<5Q", data, 16)
    attrs = []
    for at in range(attrs_at, attrs_at + attrs_size, entry_size):
        ids_at, ids_size = struct.unpack_from("<QQ", data, at + entry_size - 16)
        attrs.append(pd.record(pd.ATTR, data[at:at + entry_size - 16] + data[ids_at:ids_at + ids_size]))
    return pd.MAGIC + pd.pack("Q", pd.PIPE_HEADER_SIZE) + b"".join(attrs), data[data_at:data_at + data_size]


def as_snapshots(case):
    """The records, as if each buffer of trace were a snapshot that was taken twice."""
    records = bytearray()
    for kind, start, end in pd.records(case.data):
        records += case.data[start:end] * (2 if kind == pd.AUXTRACE else 1)
        if kind == pd.AUXTRACE_INFO:
            records[start - end + (BTS_SNAPSHOT_AT if case.is_bts else PT_SNAPSHOT_AT)] = 1
    return records


def container(scenarios):
    for folder, case in enumerate(scenarios):
        options = HAS_GUEST_CODE * ("--guest-code" in case.args)
        head, records = as_pipe(case.data)
        yield bytes([folder, options]) + case.data
        yield bytes([folder, options | ONLY_INSPECTS]) + case.data
        yield bytes([folder, options | HAS_SMALL_PIECES | folder % 8]) + head + records
        if folder % 4 == 0:
            yield bytes([folder, options]) + head + as_snapshots(case)
    yield bytes([folder, options]) + head + pd.compressed(pd.zstd_frame([records]))


def pt(scenarios):
    for case in scenarios:
        if not case.is_bts:
            flags = HAS_EVENT_TRACE * (case.name == "event-trace") | HAS_OFFSETS * case.name.startswith("vm")
            for trace in traces(case):
                yield pd.pack("BBBBIII", flags, 254, 0, 3, 200, 2, 24) + world(case) + trace
    yield bytes(16) + b"\0\1" + pd.pack("QH", 0x1000, len(EMULATED_PTWRITE)) + EMULATED_PTWRITE + b"".join([
        packets.PSB, packets.mode_exec(64), packets.PSBEND, packets.ip(packets.TIP_PGE, packets.FULL, 0x1000),
        packets.tnt(0b1_010101) * 12])


def bts(scenarios):
    return [b"\x80" + world(case) + trace for case in scenarios if case.is_bts for trace in traces(case)]


def files_named(scenarios, *patterns):
    return [path.read_bytes() for case in scenarios for pattern in patterns for path in case.folder.rglob(pattern)]


def jitdump(scenarios):
    return files_named(scenarios, "jit-*.dump")


def lists(scenarios):
    texts = files_named(scenarios, "kallsyms", "modules")
    return [*texts, *(re.sub(rb" [a-zA-Z] ", b" 20 ", text) for text in texts)]


def x86(scenarios):
    return [bytes([n % 3]) + code[at:at + 63] for n, (_, code) in enumerate(regions(scenarios[0]))
            for at in range(0, len(code), 63)]


def elf(scenarios):
    yield from files_named(scenarios[:2], "vmlinux", "libtoy.so", "kcore")
    with tempfile.TemporaryDirectory() as scratch:
        program, section = Path(scratch, "program"), Path(scratch, "section")
        for build in BUILDS:
            output_of(*build.split(), "-Wl,-z,noseparate-code", "-o", program, cwd=WORKLOADS)
            yield (image := program.read_bytes())
            for name in (".eh_frame", ".gcc_except_table"):
                output_of("objcopy", "-O", "binary", "-j", name, program, section)
                yield section.read_bytes()
            yield image[:40] + bytes(8) + image[48:60] + bytes(4) + image[64:]      # without section headers
        yield from (gzip.compress(image, mtime=0), lzma.compress(image, preset=0), pd.zstd_frame([image]))


TARGETS = {make.__name__: make for make in (container, pt, bts, jitdump, lists, x86, elf)}


def write_seeds(target, cases, corpus, files):
    """`cases` gives a Case by name.  `files` gets the binaries that the recordings need."""
    scenarios = [cases(name) for name in SCENARIOS + SMALL_PROGRAMS * (target == "container")]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[target](scenarios)):
        (corpus / f"seed-{number}").write_bytes(seed)
    if target == "container":
        for folder, case in enumerate(scenarios):
            shutil.copytree(case.folder / "symfs", files / str(folder), dirs_exist_ok=True)
            for kallsyms in case.folder.glob("*/kcore_dir*/kallsyms"):
                shutil.copy(kallsyms, files / str(folder))
