"""Assembles the toy images and turns them into code that the walker can follow."""

import bisect
import re
import struct
from collections import defaultdict, namedtuple
from pathlib import Path

from tests.generators.formats import elf
from tests.tools.runners.process import output_of

SOURCES = Path(__file__).resolve().parent / "images"
MASK64 = (1 << 64) - 1

Insn = namedtuple("Insn", "size op args target")


def disassemble(data, address, scratch):
    """Returns {address: Insn} for raw 64-bit code.  objdump knows the encodings."""
    blob = scratch / "blob.bin"
    blob.write_bytes(data)
    listing = output_of("objdump", "-D", "-z", "-w", "-b", "binary", "-m", "i386:x86-64",
                        f"--adjust-vma={address:#x}", blob)
    insns = {}
    for at, raw, op, rest in re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+) *(.*)$",
                                        listing, re.M):
        args, _, comment = (part.strip() for part in rest.partition("#"))
        target = re.fullmatch(r"0x[0-9a-f]+", comment or args)
        insns[int(at, 16)] = Insn(len(raw.split()), op, args,
                                  int(target[0], 16) if target else None)
    return insns


class Image:
    """A linked ELF file.  `elf` is the file as shipped, without the hook labels."""

    def __init__(self, scratch, source, seed, link_at=None, defines=(), against=None):
        self.scratch = scratch
        self.linked = scratch / f"{source}-{seed}.elf"
        obj, shipped, text = (scratch / name for name in ("x.o", "x.elf", "x.text"))
        output_of("gcc", "-c", f"-DSEED={seed}", *(f"-D{d}" for d in defines), SOURCES / f"{source}.S", "-o", obj)
        options = ["--build-id=sha1", "-z", "noexecstack", "-z", "separate-code"]
        if link_at is None:
            options.append("-shared")
        else:
            options += [f"-Ttext-segment={(link_at & ~0xfff) - 0x1000:#x}", f"-Ttext={link_at:#x}",
                        "-e", "_start" if source == "user" else f"{link_at:#x}"]
        if against:
            options.append(f"--just-symbols={against.linked}")
        output_of("ld", *options, obj, "-o", self.linked)
        output_of("objcopy", "--wildcard", "-N", "hook.*", self.linked, shipped)
        output_of("objcopy", "-O", "binary", "-j", ".text", self.linked, text)
        self.elf, self.text = shipped.read_bytes(), text.read_bytes()

        headers = output_of("readelf", "-SW", shipped)
        self.build_id = elf.build_id(self.elf)
        address, offset = re.search(r" \.text +PROGBITS +(\w+) (\w+)", headers).groups()
        self.address, self.file_offset = int(address, 16), int(offset, 16)

        self.functions, self.hooks = [], []       # both hold offsets into the text
        for line in output_of("nm", "-nS", self.linked).splitlines():
            *numbers, kind, name = line.split()
            if kind not in "tT":
                continue
            offset = int(numbers[0], 16) - self.address
            if name.startswith("hook."):
                _, hook, serial = name.split(".")
                self.hooks.append((int(serial), offset, hook))
            elif len(numbers) == 2:
                self.functions.append((offset, int(numbers[1], 16), name))

    def load(self, start=None, path=None):
        start = self.address if start is None else start
        code = Code(self.text, start, self.functions, self.scratch)
        code.image, code.path = self, path
        for _, offset, hook in sorted(self.hooks):
            code.hooks[start + offset].append(hook)
        return code

    def only_function(self):
        (offset, size, _), = self.functions
        return offset, self.text[offset:offset + size]


class Code:
    """Text as it lies in memory."""

    def __init__(self, text, start, functions, scratch):
        self.text, self.scratch = bytearray(text), scratch
        self.start, self.end = start, start + len(text)
        self.functions = [(start + at, size, name) for at, size, name in functions]
        self.symbols = {name: at for at, _, name in self.functions}
        self.insns = disassemble(text, start, scratch)
        self.hooks = defaultdict(list)
        self.image = self.path = None

    def describe(self, address):
        index = bisect.bisect(self.functions, (address, MASK64)) - 1
        at, _, name = self.functions[index]
        return f"{name}+{address - at:#x}"

    def hook_address(self, name):
        return next(at for at, names in self.hooks.items() if name in names)

    def read(self, address, size):
        return bytes(self.text[address - self.start:address - self.start + size])

    def patch(self, address, data):
        self.text[address - self.start:address - self.start + len(data)] = data
        self.insns.update(disassemble(data, address, self.scratch))

    @property
    def page_size(self):
        return (self.end - self.start + 0xfff) & ~0xfff


def write_kcore_dir(folder, kernel, modules=None):
    """The three files that `perf record --kcore` copies out of /proc."""
    modules = modules or {}
    folder.mkdir(parents=True)
    lines = [f"{kernel.start:016x} T {name}\n" for name in ("_text", "_stext")]
    lines += [f"{at:016x} T {name}\n" for at, _, name in kernel.functions]
    lines.append(f"{kernel.end - 1:016x} T _etext\n")
    for module, code in modules.items():
        lines += [f"{at:016x} t {name}\t[{module}]\n" for at, _, name in code.functions]
    (folder / "kallsyms").write_text("".join(lines))
    (folder / "modules").write_text("".join(
        f"{module} {code.page_size} 1 - Live {code.start:#x}\n"
        for module, code in modules.items()))

    segments = [kernel, *modules.values()]
    head = b"\x7fELF\x02\x01\x01" + bytes(9) + struct.pack(
        "<HHIQQQIHHHHHH", 4, 62, 1, 0, 64, 0, 0, 64, 56, len(segments), 0, 0, 0)
    body = b""
    for code in segments:
        head += struct.pack("<IIQQQQQQ", 1, 7, 0x1000 + len(body), code.start, 0,
                            code.page_size, code.page_size, 0x1000)
        body += bytes(code.text).ljust(code.page_size, b"\0")
    (folder / "kcore").write_bytes(head.ljust(0x1000, b"\0") + body)
