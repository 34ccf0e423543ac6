"""PT inside samples, and samples inside PT."""

from tests.generators.formats import perfdata as pd
from tests.generators.formats.packets import FUP, le
from tests.generators.formats.perfdata import Event, header_string, pack
from ..recording import Options
from ..system import System

FIELDS = pd.S_IP | pd.S_TID | pd.S_TIME | pd.S_CPU | pd.S_IDENTIFIER
USER_FLAGS = ["inherit", "exclude_kernel", "exclude_hv", "exclude_guest"]


class Workload(System):
    min_branches = 0
    branches_wanted = 1000

    def populate(self):
        self.task = self.launch("cruncher")
        self.countdown = self.rng.randrange(100, 200)
        return [self.task]

    def on_should_quit(self, cpu):
        return len(self.branches) > self.branches_wanted

    def finished(self):
        return self.task.dead

    def step(self, cpu):
        if cpu.pt and cpu.pt.on:
            self.countdown -= 1
            if self.countdown <= 0:
                return self.counter_overflows(cpu)
        super().step(cpu)

    def write(self, folder):
        self.rec.file.features[pd.F_GROUP_DESC] = (
            pack("I", 1) + header_string("{anon_group}") + pack("II", 0, 1 + len(self.counters)))
        super().write(folder)

    def verify(self, referee):
        referee.compare_branches()
        referee.compare_happenings()


class AuxSample(Workload):
    """No AUXTRACE records: each sample carries the last 512 bytes of its CPU's trace.  Some
    samples overlap, others leave gaps.  truth.tsv holds what the samples cover."""

    options = Options("perf record --aux-sample=512 -e {intel_pt//u,branch-misses:u} -- cruncher",
                      scope="task", kernel=False, psb_bytes=200)
    size = 512
    branches_wanted = 3500

    def extra_events(self):
        self.counters = [Event("branch-misses:u", 0, 5, FIELDS | pd.S_PERIOD | pd.S_AUX,
                               USER_FLAGS, period=1000, aux_sample_size=self.size)]
        self.covered, self.gaps = set(), []
        return self.counters

    def counter_overflows(self, cpu):
        if not self.gaps:
            self.gaps = self.rng.sample([(80, 200), (80, 200), (300, 600), (2500, 3500)], 4)
        self.countdown = self.rng.randrange(*self.gaps.pop())
        self.interrupt(cpu, "asm_exc_nmi", 2)

    def on_pmi(self, cpu):
        pt, ip = cpu.pt, self.syscall_frame(cpu).ip
        self.rec.log_sample(cpu, self.counters[0], ip,
                            aux=bytes(pt.data[-self.size:]).rjust(self.size, b"\0"))
        self.note(cpu, "branch-misses", ip)
        skipped = sum(at < len(pt.data) - self.size for at in pt.psbs)
        self.covered |= {n for n, b in enumerate(self.branches)
                         if b.tracer is pt and b.psbs > skipped}
        self.stall(cpu, 1)

    def record(self):
        super().record()
        self.branches = [self.branches[n] for n in sorted(self.covered)]


class Pebs(Workload):
    """PEBS records in the trace (BBP, BIP, BEP) for two events told apart by
    AUX_OUTPUT_HW_ID; some records belong to both, and some have an MTC in the middle."""

    options = Options("perf record -c 1000 -d --intr-regs=ax,ip -e {intel_pt//u,"
                      "cycles/aux-output/upp,instructions/aux-output/upp} -- cruncher",
                      scope="task", kernel=False)
    itrace, extra_fields = "beo", ",+iregs"

    def extra_events(self):
        flags = USER_FLAGS + ["aux_output", "precise_high"]
        self.counters = [
            Event(f"{name}/aux-output/upp", 0, config, FIELDS | pd.S_ADDR | pd.S_REGS_INTR, flags,
                  period=1000, regs_intr=1 << 0 | 1 << 8)
            for config, name in enumerate(("cycles", "instructions"))]
        self.hardware_ids = [self.rng.sample(range(4), 2) for _ in self.cpus]
        return self.counters

    def on_itrace_start(self, cpu):
        super().on_itrace_start(cpu)
        for event, number in zip(self.counters, self.hardware_ids[cpu.index]):
            self.rec.log(cpu, pd.AUX_OUTPUT_HW_ID, pack("Q", number), event=event)

    def counter_overflows(self, cpu):
        def block(kind, items):
            return bytes([0x02, 0x63, kind]) + b"".join(
                bytes([number << 3 | 4]) + le(value, 8) for number, value in items.items())

        self.countdown = self.rng.randrange(60, 200)
        pt, ip = cpu.pt, cpu.ctx.ip
        numbers = sorted(self.rng.sample(self.hardware_ids[cpu.index], self.rng.choice((1, 1, 2))))
        address, ax = 0x7ffd00000000 + self.rng.randrange(1 << 30), self.rng.getrandbits(64)
        for number in numbers:
            event = self.counters[self.hardware_ids[cpu.index].index(number)]
            self.note(cpu, event.name.split("/")[0], address=address, ax=ax)
        pt.emit(block(4, {0: ip, 1: sum(1 << n for n in numbers), 2: cpu.tsc}),
                block(5, {0: address, 1: 1, 2: 40, 3: 0}))
        registers = block(1, {0: 0x246, 1: ip, 2: ax})
        pt.data += registers[:12]
        self.stall(cpu, self.rng.choice((0, 1)))
        pt.data += registers[12:] + b"\x02\xb3" + pt.ip(FUP, ip)
