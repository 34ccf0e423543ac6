"""What the trace hardware writes: Intel PT packets, or BTS records."""

import struct
from dataclasses import dataclass

from tests.generators.formats import packets
from tests.generators.formats.packets import BRANCH, CYC, EVENT, FUP, MTC, NORETCOMP, PT, TIP, TIP_PGD, TIP_PGE, TSC, le

MTC_SHIFT = 3
DEFAULT_CONFIG = PT | TSC | MTC | BRANCH | MTC_SHIFT << packets.MTC_PERIOD_AT

CFE_INTR, CFE_IRET, EVD_FAULT_ADDRESS = 1, 2, 0


def is_kernel(address):
    return address >> 63 == 1


@dataclass
class Clock:
    """The TSC, the crystal clock behind MTC and TMA, and the conversion to perf time."""
    base_ratio: int             # TSC frequency in units of 100 MHz
    crystal_phase: int
    zero: int = 0
    shift: int = 31

    @property
    def tsc_per_ctc(self):      # a 25 MHz crystal
        return self.base_ratio * 4

    @property
    def mtc_ticks(self):
        return self.tsc_per_ctc << MTC_SHIFT

    @property
    def mult(self):
        return (10 << self.shift) // self.base_ratio

    def ns(self, tsc):
        return (self.zero + (tsc * self.mult >> self.shift)) % (1 << 64)


class Tracer:
    """State common to both kinds of hardware.  `on` is PacketEn."""

    def __init__(self, kernel, user):
        self.kernel, self.user = kernel, user
        self.data = bytearray()
        self.enabled = self.on = False
        self.reported = 0       # bytes announced by PERF_RECORD_AUX
        self.saved = 0          # bytes copied to the file
        self.buffer_ends = []   # where each AUXTRACE record stops
        self.psbs = []          # offsets of the PSB packets

    def wants(self, address):
        return self.enabled and (self.kernel if is_kernel(address) else self.user)

    def flush(self):
        pass

    def elapse(self, before, after):
        pass


class BtsTracer(Tracer):
    def __init__(self, kernel, user, rng):
        super().__init__(kernel, user)
        self.rng = rng
        self.dropping = False   # the buffer is full

    def record(self, source, target):
        if not self.dropping:
            predicted = self.rng.random() < 0.9
            self.data += struct.pack("<QQQ", source, target, predicted << 4)

    def start(self, address):
        self.enabled = self.on = True
        self.record(0, address)

    def stop(self, address):
        self.enabled = self.on = False
        self.record(address, 0)

    def branch(self, how, source, target, **_):
        self.record(source, target)
        return (True, True) if not self.dropping else (False, False)


class PtTracer(Tracer):
    """One CPU's packet generator.  It reads time and mode from `cpu`."""

    def __init__(self, kernel, user, cpu, clock, config, psb_bytes):
        super().__init__(kernel, user)
        self.cpu, self.clock, self.config, self.psb_bytes = cpu, clock, config, psb_bytes
        self.last_ip = 0
        self.bits = 1           # TNT bits not yet written, below a stop bit
        self.returns = []       # the stack behind RET compression
        self.cycles = 0.0       # since the last CYC
        self.counted_to = 0
        self.short_psb_fup = False      # compress the FUP of a PSB+ against zero
        self.stop_region = range(0)     # a TraceStop address filter
        self.guest_tscs = []    # (vCPU, host TSC, PacketEn) of TSC packets written in a guest

    # -- packets --

    def flush(self):
        if self.bits > 1:
            self.data += packets.tnt(self.bits)
            self.bits = 1

    def count_cycles(self, now):
        self.cycles += (now - self.counted_to) * self.cpu.ratio / self.clock.base_ratio
        self.counted_to = now

    def cyc(self, now=None):
        if not self.config & CYC:
            return
        self.count_cycles(self.cpu.tsc if now is None else now)
        count = int(self.cycles)
        if count:
            self.cycles -= count
            self.data += packets.cyc(count)

    def emit(self, *parts, now=None):
        """Writes packets that belong together, after pending TNT bits and one CYC."""
        self.flush()
        self.cyc(now)
        self.data += b"".join(parts)

    def tnt(self, taken):
        if self.bits == 1:
            self.cyc()
        self.bits = self.bits << 1 | taken
        if self.bits >> 6:
            self.flush()

    def ip(self, opcode, address, compress=True):
        if address is None:
            return bytes([opcode])
        form = packets.shortest_form(address, self.last_ip if compress else None)
        self.last_ip = address
        return packets.ip(opcode, form, address)

    def mode_exec(self):
        return packets.mode_exec(64, bool(self.config & EVENT and self.cpu.ctx.irq_on))

    def mode_tsx(self, aborted=False):
        return packets.mode_tsx(self.cpu.transaction is not None, aborted)

    def pip(self):
        in_guest = self.cpu.guest is not None
        cr3 = self.cpu.guest.cr3 if in_guest else self.cpu.cr3
        return b"\x02\x43" + le(cr3 >> 5 << 1 | in_guest, 6) if self.kernel else b""

    def vmcs(self):
        loaded = self.cpu.vmcs
        return b"\x02\xc8" + le(loaded.address >> 12, 5) if loaded else b""

    def cbr(self):
        return packets.cbr(self.cpu.ratio)

    def tsc_tma(self):
        tsc, guest = self.cpu.tsc, self.cpu.guest
        ctc, fast = divmod(tsc - self.clock.crystal_phase, self.clock.tsc_per_ctc)
        if guest:       # the offset applies to TSC but not to TMA or MTC
            self.guest_tscs.append((guest, tsc, self.on))
            tsc += guest.tsc_offset
        return packets.tsc(tsc) + packets.tma(ctc, fast)

    @staticmethod
    def cfe(kind, vector=0, with_fup=False):
        return bytes([0x02, 0x13, with_fup << 7 | kind, vector])

    @staticmethod
    def evd(kind, payload):
        return bytes([0x02, 0x53, kind]) + le(payload, 8)

    # -- sequences --

    def psb(self, address):
        """PSB+.  PIP needs ContextEn; MODE and FUP need PacketEn."""
        self.flush()
        self.psbs.append(len(self.data))
        self.data += packets.PSB
        self.last_ip, self.returns = 0, []
        self.emit(self.tsc_tma(), self.pip() if self.wants(address) else b"",
                  self.vmcs(), self.cbr())
        if self.on:
            self.data += (self.mode_tsx() + self.mode_exec()
                          + self.ip(FUP, address, self.short_psb_fup))
        self.data += packets.PSBEND

    def psb_due(self):
        return self.enabled and len(self.data) - self.psbs[-1] >= self.psb_bytes

    def elapse(self, before, after):
        """Writes an MTC for each period boundary in (before, after]."""
        if not self.enabled:
            return
        period, phase = self.clock.mtc_ticks, self.clock.crystal_phase
        for n in range((before - phase) // period + 1, (after - phase) // period + 1):
            self.emit(packets.mtc(n), now=phase + n * period)

    def restart_clocks(self):
        self.counted_to = self.cpu.tsc

    def called(self, return_address):
        self.returns = self.returns[-63:] + [return_address]

    def returned(self, target):
        """Every near RET pops; it is compressed only when the popped address is right."""
        expected = self.returns.pop() if self.returns else None
        if expected == target and not self.config & NORETCOMP:
            self.tnt(True)
        else:
            self.emit(self.ip(TIP, target))

    def start(self, address):
        self.enabled = True
        self.restart_clocks()
        self.psb(address)
        if self.wants(address):
            self.on = True
            self.emit(self.mode_exec(), self.ip(TIP_PGE, address))

    def stop(self, address):
        if self.on:
            self.emit(self.ip(FUP, address), self.ip(TIP_PGD, None))
        self.enabled = self.on = False

    def branch(self, how, source, target, return_address=None, lead=b"", state=b""):
        """Traces one taken branch and says whether its source and its target are visible.

        `how` is direct, conditional, return, indirect or async.  `lead` goes before the
        FUP of an async branch; `state` (PIP, MODE) binds to the TIP and goes just before it.
        """
        was_on, self.on = self.on, self.wants(target)
        if was_on and return_address:
            self.called(return_address)
        if was_on and target in self.stop_region:
            self.emit(self.ip(TIP_PGD, target), packets.TRACE_STOP)
            self.enabled = self.on = False
            return True, True
        if not was_on:
            if self.on:
                self.emit(state, self.mode_exec(), self.ip(TIP_PGE, target))
        elif how == "conditional":
            self.tnt(True)
        elif how == "return":
            self.returned(target)
        elif how != "direct":
            fup = self.ip(FUP, source) if how == "async" else b""
            self.emit(lead, fup, state,
                      self.ip(TIP, target) if self.on else self.ip(TIP_PGD, None))
        return was_on, self.on
