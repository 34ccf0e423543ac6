"""Decoding ends, in little time and memory, whatever a recording says.  docs/limits.md has the figures."""

import lzma
import os
import re
import socket
import struct
import zlib
from pathlib import Path

import pytest

from tests import ROOT
from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.shapes import code
from tests.generators.shapes.recorder import FIRST, MAIN, Recorder
from tests.tools.runners.process import run
from tests.tools.runners.program import environment
from .support import messages
from .test_command import assert_refused

# Of CPU time, which a busy machine does not lengthen.
CAPS = ["prlimit", "--cpu=20", f"--as={1 << 30}", f"--fsize={1 << 29}"]
ENDLESS_BLOCKS = [(0, 128 << 10)] * 100_000     # 13 GB in 400 kB
DEEPEST_STACK = 1 << 20


def convert(pt2db, *args):
    return pt2db.convert_with("-j2", "--symfs", "symfs", *args, "perf.data", under=CAPS)


def record_program(folder, program, trace, traces_kernel=False):
    """perf.data, in which these bytes of code run from MAIN on, with this trace."""
    recorder = Recorder(folder)
    if traces_kernel:
        recorder.trace.flags = []
    image = code.library(1)
    recorder.install("/bin/shape", image.replace(code.FUNCTION, program.ljust(len(code.FUNCTION), b"\xcc")))
    recorder.switch_to(FIRST, 0)
    recorder.tracers[0].resume(MAIN, recorder.tick())
    recorder.tracers[0].data += trace
    recorder.finish()


LOOPS = {"jump": "ebfe", "two-jumps": "eb00 ebfc", "nop-and-jump": "90 ebfd", "call": "e8fbffffff"}
ENDINGS = {"nothing": b"", "tnt": packets.tnt(3) * 1000,
           "tip": packets.ip(packets.TIP, packets.EXTENDED_48, MAIN) * 1000,
           "stop": packets.ip(packets.TIP_PGD, packets.EXTENDED_48, MAIN + 12),
           "interrupt-elsewhere": packets.ip(packets.FUP, packets.EXTENDED_48, MAIN + 12) + bytes([packets.TIP_PGD])}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_that_needs_no_packet(pt2db, tmp_path, loop, ending):
    record_program(tmp_path, bytes.fromhex(LOOPS[loop]), ENDINGS[ending])
    db = convert(pt2db, "--itrace=bi1i")
    assert db.value("SELECT count(*) FROM samples") < 10_000
    assert ending == "nothing" or messages(db, "mismatch")


@pytest.mark.thorough
@pytest.mark.parametrize("more", [-10, 10])
def test_the_deepest_stack(pt2db, tmp_path, more):
    """Each TIP is a call of the `call *%rax` itself."""
    depth = DEEPEST_STACK + more
    record_program(tmp_path, bytes.fromhex("ffd0"), packets.ip(packets.TIP, packets.EXTENDED_48, MAIN) * depth)
    db = convert(pt2db)
    assert db.value("SELECT count(*) FROM samples WHERE ip = ? AND to_ip = ip", MAIN) == depth
    assert db.column("SELECT kind FROM errors WHERE id > 0") == ["stack-limit"] * (more > 0)
    assert DEEPEST_STACK - 20 < db.value("SELECT max(depth) FROM calls") <= DEEPEST_STACK


@pytest.mark.parametrize("count", [4096, 5000])
def test_the_most_virtual_cpus(pt2db, tmp_path, count):
    in_guest, vmcs = b"\x02\x43" + packets.le(1, 6), b"\x02\xc8"
    record_program(tmp_path, b"", b"".join(
        packets.PSB + packets.tsc(10**12) + vmcs + packets.le(number + 1, 5) + in_guest + packets.PSBEND
        for number in range(count)), traces_kernel=True)
    assert ("more than 4096 virtual CPUs" in messages(convert(pt2db), "vm-time")) == (count > 4096)


def test_all_text_is_utf_8(pt2db, tmp_path):
    """Python raises an error at any that is not."""
    record_program(tmp_path, code.FUNCTION, packets.tnt(0b10) + packets.ip(packets.TIP, packets.EXTENDED_48, MAIN))
    binary, recording = tmp_path / "symfs/bin/shape", tmp_path / "perf.data"
    recording.write_bytes(recording.read_bytes().replace(b"shape", b"\xc3\xa9\xff.\xc3"))
    binary.with_name(os.fsdecode(b"\xc3\xa9\xff.\xc3")).write_bytes(binary.read_bytes().replace(b"shape", b"sh\x80pe"))
    db = convert(pt2db)
    text = {table: str(db.rows(f"SELECT * FROM {table}"))
            for table in db.column("SELECT name FROM sqlite_master WHERE type = 'table'")}
    assert r"é\xff.\xc3" in db.column("SELECT comm FROM comms")
    assert all("xff" in text[table] for table in ("dsos", "meta"))
    assert any(r"sh\x80pe" in name for name in db.column("SELECT name FROM symbols"))


@pytest.fixture
def case(cases, tmp_path):
    return cases("kernel-switch").copy_to(tmp_path)


def convert_changed(pt2db, case, data):
    """A database that says what is wrong, or else a refusal.  info and dump must end too."""
    (case.folder / "perf.data").write_bytes(data)
    for command in ("info", "dump"):
        pt2db.run(command, "perf.data", cwd=case.folder, under=CAPS)
    result = pt2db.run("-f", "-j2", "--strict", *case.args, "perf.data", "../out.db", cwd=case.folder, under=CAPS)
    assert result.returncode != 1 or re.fullmatch("pt2db: perf.data: .*\n", result.stderr), result.stderr
    return result


@pytest.mark.parametrize("size", [0, 1, 7])
def test_a_record_too_small_for_its_own_header(pt2db, case, size):
    at = [record.start for record in pd.records(case.data) if record.kind == pd.AUX][-1]
    result = convert_changed(pt2db, case, case.data[:at + 6] + pd.pack("H", size) + case.data[at + 8:])
    assert result.returncode == 3 and hex(at) in result.stderr


def counts_and_sizes(data):
    """Offsets of the header's words, and of the first words of each feature and each kind of record."""
    entry_size, attrs_at, _, data_at, data_size = struct.unpack_from("<5Q", data, 16)
    yield from [*range(8, 56, 8), attrs_at + entry_size - 16, attrs_at + entry_size - 8]
    for number in range(int.from_bytes(data[72:104], "little").bit_count()):
        entry = data_at + data_size + 16 * number
        yield from (entry + 8, struct.unpack_from("<Q", data, entry)[0])
    yield from {record.kind: record.start + 8 for record in pd.records(data) if record.end > record.start + 8}.values()


@pytest.mark.thorough
@pytest.mark.parametrize("huge", [0x7fff_fff8_7fff_fff8, -8])
def test_a_huge_count_or_size(pt2db, case, huge):
    data = case.data
    for at in counts_and_sizes(data):
        convert_changed(pt2db, case, data[:at] + pd.pack("Q", huge) + data[at + 8:])


def test_a_zstd_bomb_among_the_records(pt2db, cases, case):
    (case.folder / "bomb").write_bytes(cases("pipe").data + pd.compressed(pd.zstd_frame(ENDLESS_BLOCKS)))
    assert_refused(pt2db, case.folder, ["bomb", "out.db"], "bomb.*1000 times", under=CAPS)


def xz_with_a_huge_dictionary():
    """Only its header asks for 1.5 GiB."""
    stream = bytearray(lzma.compress(bytes(1000), check=lzma.CHECK_NONE, preset=0))
    stream[16] = 37
    stream[20:24] = pd.pack("I", zlib.crc32(stream[12:20]))
    return stream


@pytest.mark.parametrize("make", [lambda: pd.zstd_frame(ENDLESS_BLOCKS), xz_with_a_huge_dictionary], ids=["zstd", "xz"])
def test_a_bomb_in_place_of_a_binary(pt2db, case, make):
    (case.folder / "symfs/usr/bin/worker").write_bytes(make())
    assert "oversized" in messages(pt2db.convert(case, "-j2", under=CAPS))


def test_a_list_that_is_too_long(pt2db, cases, tmp_path):
    case = cases("kernel-switch-kcore").copy_to(tmp_path)
    os.truncate(case.folder / "perf.data/kcore_dir/kallsyms", 1 << 40)
    assert "kallsyms: File too large" in messages(pt2db.convert(case, "-j2", under=CAPS))


@pytest.mark.parametrize("option, limit", [("--jobs=%d", 1024), ("--cpu=%d", 65535), ("--shard=1/%d", 1000000),
                                           ("--itrace=ig%d", 1024), ("--itrace=il%d", 1024)])
def test_limits_of_options(pt2db, case, option, limit):
    pt2db.convert(case, option % limit)
    result = pt2db.run(option % (limit + 1), "perf.data", "out.db", cwd=case.folder)
    assert result.returncode == 2 and str(limit) in result.stderr


def test_the_page_on_limits_names_what_is_in_the_code():
    rows = re.findall(r"`(\w+/\w+\.[ch])`: `([A-Z_]+)`", (ROOT / "docs/limits.md").read_text())
    assert rows and not [row for row in rows if f"{row[1]} = " not in (ROOT / "src" / row[0]).read_text()]


def bind_socket(path):
    with socket.socket(socket.AF_UNIX) as listener:
        folder = os.open(path.parent, os.O_PATH)     # the whole path may be too long for an address
        listener.bind(f"/proc/self/fd/{folder}/{path.name}")
        os.close(folder)


NOT_FILES = {"fifo": os.mkfifo, "directory": Path.mkdir, "device": lambda path: path.symlink_to("/dev/zero"),
             "socket": bind_socket, "link-to-itself": lambda path: path.symlink_to(path.name)}


def traced(pt2db, calls, *args, **options):
    """The lines of strace for a run that succeeds."""
    log = pt2db.scratch / "strace.log"
    result = run(["strace", "-f", "-qq", "-o", log, "-e", f"trace={calls}", "-e", "signal=none", *CAPS, pt2db.path,
                  *args], env={**environment(pt2db.home), "DEBUGINFOD_URLS": f"file://{pt2db.home}"}, **options)
    assert result.returncode == 0, result.stderr
    lines = log.read_text().splitlines()
    return lines[next(at for at, line in enumerate(lines) if f'execve("{pt2db.path}"' in line) + 1:]


@pytest.mark.parametrize("kind", NOT_FILES)
@pytest.mark.parametrize("name, file", [
    ("kernel-switch", "worker"), ("kernel-switch", "vmlinux"), ("jit", "jit-*.dump"),
    ("kernel-switch-kcore", "kcore"), ("kernel-switch-kcore", "kallsyms")])
def test_what_is_not_a_file_is_named_and_never_opened(pt2db, cases, tmp_path, name, file, kind):
    case = cases(name).copy_to(tmp_path)
    path, = case.folder.rglob(file)
    path.unlink()
    NOT_FILES[kind](path)
    assert path.name in messages(pt2db.convert(case, "-j2", under=CAPS))
    opened = traced(pt2db, "execve,openat", "-j1", *case.args, case.input, "../out.db", cwd=case.folder)
    assert opened and not [line for line in opened if f'/{path.name}"' in line and "= -1" not in line]


@pytest.mark.parametrize("name", ["needle", "missing-binary", "jit", "kernel-switch-kcore"])
def test_nothing_is_run_and_no_socket_is_made(pt2db, cases, tmp_path, name):
    case, output = cases(name), tmp_path / "out.db"
    for args in (["-j2", *case.args, case.input, output], ["info", *case.args, case.input], ["dump", case.input],
                 ["query", output, "functions"], ["export", "flamegraph", output, "-"]):
        lines = traced(pt2db, "%network,%process", *args, cwd=case.folder)
        assert not [line for line in lines if not re.search(r"CLONE_THREAD|clone3? resumed|\bexit(_group)?\b", line)]
