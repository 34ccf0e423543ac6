"""Valid traces that perf decodes wrongly.  Each has a control that perf gets right."""

from dataclasses import replace

from tests.generators.formats import packets
from ..recording import Options
from ..system import System
from .vm import KernelGuests


class WithControl(System):
    """Repeats the walk with a change that only affects the packets, as perf.data.control."""

    def become_control(self):
        raise NotImplementedError

    def write_extras(self, folder):
        twin = type(self)(self.name, self.seed, self.scratch)
        twin.become_control()
        twin.record()
        (folder / "perf.data.control").write_bytes(twin.rec.finish(twin.kernel, twin.files))

    def verify(self, referee):
        referee.compare_branches("perf.data.control")


class ShortSlice(WithControl):
    """Tasks are switched in and out again between two MTCs.  The incoming record of one switch
    then reaches perf while it waits for the next, and it never resumes that CPU's trace.
    perf.data.control is the same walk with CYC packets."""

    options = Options("perf record -a -e intel_pt//")
    kernel_defines = ()
    miss_rate = 0
    min_branches = 800

    def populate(self):
        for _ in range(2):
            self.spawn("yielder").affinity = 0

    def stall(self, cpu, periods):
        pass

    def become_control(self):
        self.options = replace(self.options, config=self.options.config | packets.CYC)


class ShortPsbFup(WithControl):
    """The FUP in PSB+ is compressed against zero, as the last IP is reset by PSB.  perf expands
    it against the IP from before the PSB.  perf.data.control is the same walk with 6-byte FUPs."""

    options = Options("perf record -a -e intel_pt//u", kernel=False)
    short_fup = True
    min_branches = 600

    def populate(self):
        self.spawn("cruncher")
        self.psbs_left = 4

    def make_rings(self, targets):
        rings = super().make_rings(targets)
        for ring in rings:
            ring.tracer.short_psb_fup = self.short_fup
            ring.tracer.psb_bytes = 1 << 20
        return rings

    def step(self, cpu):
        """A PSB falls in the program while the last IP is still in the library."""
        pt = cpu.pt
        if pt and pt.on and cpu.ctx.ip < 1 << 32 <= pt.last_ip:
            if self.psbs_left and self.rng.random() < 0.01:
                self.psbs_left -= 1
                cpu.psb_at = cpu.tsc
        super().step(cpu)

    def finished(self):
        return self.psbs_left < 3

    def become_control(self):
        self.short_fup = False


class GuestAtSwitchTo(KernelGuests):
    """A guest function lies at the address of the host's __switch_to, as it does when both run
    one kernel without KASLR.  perf takes guest calls to it for host context switches.  The
    control is --itrace=Z, which does not follow switches."""

    def load_guest_kernel(self):
        state = self.rng.getstate()
        trial = self.build("guest", self.kernel.start).load()
        self.rng.setstate(state)
        offset = trial.symbols["guest_housekeeping"] - trial.start
        return self.build("guest", self.kernel.symbols["__switch_to"] - offset).load()

    def verify(self, referee):
        referee.check_correlation()
        referee.compare_timeless()
