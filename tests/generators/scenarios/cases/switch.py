"""Kernel and user traces, with context switches."""

from tests.generators.formats import packets
from .. import tracers
from ..image import write_kcore_dir
from ..recording import RELEASE, Options
from ..system import System


class KernelSwitch(System):
    """Three CPUs; syscalls, interrupts, page faults, idle, fork, exec, clone and exit;
    retpolines and return thunks; a relocated (KASLR) vmlinux; MTC timing."""

    options = Options("perf record -a -e intel_pt//")
    cpu_count = 3
    min_branches = 1500

    def populate(self):
        worker = self.spawn("worker")
        self.spawn("worker", thread_of=worker, comm="worker-io")
        self.spawn("shell").will_exec = "hello"

    def finished(self):
        gone = [task for task in self.tasks if task.dead and task.cpu is None]
        return len(gone) == 2 and any(b.tid == 0 for b in self.branches[-400:])

    def verify(self, referee):
        referee.compare_branches()
        referee.switch_controls()


class Kcore(KernelSwitch):
    """The same story as a `--kcore` directory: no vmlinux, a module, CYC timing."""

    options = Options("perf record --kcore -a -e intel_pt/cyc/",
                      config=tracers.DEFAULT_CONFIG | packets.CYC)

    def populate(self):
        address = 0xffffffffc0000000 + (self.rng.randrange(0x10, 0x800) << 12)
        image = self.build("module", address - self.slide, against=self.kernel.image)
        self.module = image.load(address)
        self.kernel_codes.append(self.module)
        super().populate()

    def kernel_maps(self):
        return super().kernel_maps() + [
            (self.module, f"/lib/modules/{RELEASE}/kernel/fs/toyfs/toyfs.ko")]

    def on_file_read_op(self, cpu):
        return self.module.symbols["toyfs_file_read"]

    def finished(self):
        return super().finished() and any("toyfs" in b.target.name for b in self.branches)

    def write_kernel(self, folder, contents):
        write_kcore_dir(folder / "perf.data/kcore_dir", self.kernel, {"toyfs": self.module})
        (folder / "perf.data/data").write_bytes(contents)


class Tracepoint(KernelSwitch):
    """The same story with sched:sched_switch samples for switches (have_sched_switch=1), in
    an old file: 112-byte attrs, a short AUXTRACE_INFO, no ID_INDEX or TIME_CONV; no thunks."""

    options = Options("perf record -a -e intel_pt//", tracepoint=True)
    kernel_defines = ("SCHED_TRACEPOINT",)


class OneTask(System):
    """Kernel and user trace of one program: tracing stops in the scheduler as it leaves a CPU, and starts
    again from other functions, perhaps on another CPU."""

    options = Options("perf record -e intel_pt// -- worker", scope="task")
    min_branches = 0

    def populate(self):
        self.spawn("cruncher")
        self.task = self.launch("worker")
        return [self.task]

    def on_should_quit(self, cpu):
        return cpu.task is self.task and len(self.branches) > 1200

    def finished(self):
        return self.task.dead
