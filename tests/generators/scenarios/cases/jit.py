"""Generated code, described by a jitdump file."""

from tests.generators.formats import perfdata as pd
from tests.generators.formats.perfdata import pack
from ..image import Code
from ..recording import Options, mmap2_body
from ..system import System

CODE_LOAD, CODE_MOVE, DEBUG_INFO, CODE_CLOSE = range(4)
ARCH_TIMESTAMP = 1


class Jit(System):
    """A user-only trace of one process (PERF_RECORD_SWITCH, have_sched_switch=2) that runs
    code in anonymous memory.  One address holds three methods in turn; a method moves and
    another is loaded over the middle of its old place.  Jitdump timestamps are TSC values."""

    options = Options("perf record -e intel_pt//u -- jitvm", scope="task", kernel=False)
    min_branches = 0

    def populate(self):
        self.spawn("cruncher")
        self.task = self.launch("jitvm")
        self.cache = 0x7f0000000000 + (self.rng.randrange(1 << 27) << 12)
        self.dump_path = f"/opt/jitvm/run/jit-{self.task.pid}.dump"
        first, second, third = (self.cache + 0x40 * n for n in self.rng.sample(range(0, 800, 8), 3))
        middle = [("load", "gamma", first), ("move", "beta", third)]
        self.rng.shuffle(middle)
        self.story = [("load", "alpha", first), ("load", "beta", second), *middle,
                      ("load", "delta", second + 0x10), ("load", "epsilon", first)]
        self.dump, self.methods, self.fresh, self.loads = b"", {}, None, 0
        return [self.task]

    def finished(self):
        return self.task.dead

    def on_mmap(self, cpu):
        if self.dump:
            body = mmap2_body(cpu.task, self.cache, 0x10000, self.cache, "//anon", prot=7)
        else:
            self.dump = pack("IIIIIIQQ", 0x4a695444, 1, 40, 62, 0, cpu.task.pid, cpu.tsc,
                             ARCH_TIMESTAMP)
            body = mmap2_body(cpu.task, self.cache + 0x20000, 0x1000, 0, self.dump_path)
        self.log(cpu, pd.MMAP2, body, pd.MISC_USER)

    def add_record(self, cpu, kind, body=b""):
        self.dump += pack("IIQ", kind, 16 + len(body), cpu.tsc) + body

    def on_jit_work_left(self, cpu):
        if not self.story:
            self.add_record(cpu, CODE_CLOSE)
        return len(self.story)

    def on_jit_emit(self, cpu):
        (action, method, address), task = self.story.pop(0), cpu.task
        name, ids = f"toy.Methods::{method}", pack("II", task.pid, task.tid)
        if action == "load":
            _, text = self.build("jitted").only_function()
            index, self.loads = self.loads, self.loads + 1
            if method == "beta":
                self.add_record(cpu, DEBUG_INFO, pack("QQ", address, 2) + b"".join(
                    pack("QII", address + at, 10 + at, 0) + b"Methods.toy\0" for at in (0, 4)))
            self.add_record(cpu, CODE_LOAD, ids + pack("QQQQ", address, address, len(text), index)
                            + name.encode() + b"\0" + text)
        else:
            old, index = self.methods.pop(method)
            text = bytes(old.text)
            self.add_record(cpu, CODE_MOVE, ids + pack("QQQQQ", address, old.start, address,
                                                       len(text), index))
        code = self.fresh = Code(text, address, [(0, len(text), name)], self.scratch)
        self.methods = {key: (other, n) for key, (other, n) in self.methods.items()
                        if other.end <= code.start or code.end <= other.start}
        self.methods[method] = code, index
        task.ctx.space.codes[1:] = [other for other, _ in self.methods.values()]

    def on_write(self, cpu):
        self.stall(cpu, 1)

    def on_jit_entry(self, cpu):
        code, self.fresh = self.fresh or self.rng.choice(list(self.methods.values()))[0], None
        return code.start

    def write_extras(self, folder):
        dump = folder / "symfs" / self.dump_path.lstrip("/")
        dump.parent.mkdir(parents=True)
        dump.write_bytes(self.dump)
        # perf inject has no --symfs.  This twin names the dump relative to symfs/.
        absolute = pd.cstring(self.dump_path)
        relative = self.dump_path.lstrip("/").encode().ljust(len(absolute), b"\0")
        contents = (folder / "perf.data").read_bytes()
        (folder / "perf.data.relative").write_bytes(contents.replace(absolute, relative))
        self.inject(folder / "symfs", "--jit", "-i", "../perf.data.relative", "-o", "../perf.data.injected")

    def verify(self, referee):
        referee.compare_branches("perf.data.injected")
