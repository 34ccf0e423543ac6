"""Power events, PTWRITE, transactions, TraceStop, MNT and event trace."""

from dataclasses import replace

from tests.generators.formats import packets
from tests.generators.formats.packets import FUP, le
from .. import tracers
from ..recording import Options
from ..system import System

POWER = tracers.DEFAULT_CONFIG | packets.PWR_EVT | packets.PTW


class Probes(System):
    itrace = "bepwx"
    min_branches = 900
    sleep_periods = (8, 25)

    def populate(self):
        first = self.spawn("probe")
        self.spawn("probe", thread_of=first)
        self.outcomes = []
        self.payloads = [0, (1 << 64) - 1, 0x8000000000000001, 0x8202820282028201]
        self.stopped = False

    def on_payload(self, cpu):
        wide = cpu.ctx.space.find(cpu.ctx.ip).insns[cpu.ctx.ip].args == "%rax"
        if wide and cpu.pt and self.payloads:
            return self.payloads.pop()
        return self.rng.getrandbits(64)

    def on_may_conflict(self, cpu):
        if not self.outcomes:
            self.outcomes = self.rng.sample(["commit", "commit", "conflict", "xabort"], 4)
        outcome = self.outcomes.pop()
        cpu.ctx.regs["dx"] = outcome == "xabort"
        if outcome == "conflict":
            return self.abort_transaction(cpu)

    def on_lock_is_held(self, cpu):
        return cpu.ctx.regs["dx"]

    def on_should_reboot(self, cpu):
        return False

    def on_tick(self, cpu):
        """Changes the frequency, which stops the core for a moment, and adds an MNT."""
        super().on_tick(cpu)
        pt = cpu.pt
        if not pt or not pt.config & packets.PWR_EVT or self.rng.random() < 0.5:
            return
        pt.emit(b"\x02\xe2" + pt.ip(FUP, cpu.ctx.ip) if pt.on else b"\x02\x62")
        self.note(cpu, "exstop", exact=int(pt.on))
        self.stall(cpu, 1)
        pt.emit(b"\x02\xc3\x88" + le(self.rng.getrandbits(64), 8))
        cpu.ratio = self.rng.choice([r for r in range(8, 45, 4) if r != cpu.ratio])
        pt.emit(pt.cbr())
        self.note_frequency(cpu)

    def note_frequency(self, cpu):
        self.note(cpu, "cbr", ratio=cpu.ratio, mhz=cpu.ratio * 100)

    def start_trace(self, cpu):
        super().start_trace(cpu)
        self.note_frequency(cpu)

    def seen(self, event, **values):
        return sum(h.event == event and values.items() <= h.values.items()
                   for h in self.happenings)

    def finished(self):
        return (not self.payloads and self.seen("transactions", state="abort") >= 2
                and self.seen("transactions", state="commit")
                and (not self.options.config & packets.PWR_EVT
                     or self.seen("cbr") > 3 and self.seen("pwrx", deepest=5)))

    def verify(self, referee):
        referee.compare_branches()
        referee.compare_happenings()


class Power(Probes):
    """Kernel and user, CYC timing: MWAIT, PWRE, EXSTOP with IP, PWRX, CBR changes, MNT, PTW
    with FUP (4 and 8 bytes), transactions (commit, XABORT, conflict), and a TraceStop filter
    that ends one CPU's trace on a direct call."""

    options = Options("perf record -a -e intel_pt/cyc,pwr_evt,ptw,fup_on_ptw/ "
                      "--filter 'tracestop kernel_power_off'",
                      config=POWER | packets.CYC | packets.FUP_ON_PTW)

    def populate(self):
        super().populate()
        start, size = next((at, size) for at, size, name in self.kernel.functions
                           if name == "kernel_power_off")
        self.stop_region = range(start, start + size)
        self.options = replace(self.options, filter=f"stop {start:#x}/{size:#x}")

    def make_rings(self, targets):
        rings = super().make_rings(targets)
        for ring in rings:
            ring.tracer.stop_region = self.stop_region
        return rings

    def on_should_reboot(self, cpu):
        if self.stopped or not super().finished():
            return False
        self.stopped = True
        return True

    def finished(self):
        return self.stopped and any(b.kind == "end+call" for b in self.branches[:-60])


class PowerUser(Probes):
    """User only, MTC timing: PTW without FUP; PWRE, EXSTOP without IP and PWRX arrive while
    no code is being traced, and there is no MWAIT packet."""

    options = Options("perf record -a -e intel_pt/pwr_evt,ptw/u", kernel=False, config=POWER)
    min_branches = 300

    def verify(self, referee):
        referee.compare_branches()
        referee.compare_happenings(known_wrong={"pwre"})


class EventTrace(Probes):
    """Event trace: CFE for interrupts and IRET, EVD with page fault addresses, and MODE.Exec
    for every change of the interrupt flag, by CLI and STI (with FUP) or by a branch."""

    options = Options("perf record -a -e intel_pt/event,ptw,fup_on_ptw/", config=(
        tracers.DEFAULT_CONFIG | packets.EVENT | packets.PTW | packets.FUP_ON_PTW))
    itrace = "bepwxI"

    def finished(self):
        return super().finished() and self.seen("evt", vector=14)
