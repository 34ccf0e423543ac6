"""Walks CPUs through real machine code, feeding their tracers and writing down the truth.

Only what steers control is interpreted: a few register moves, the zero flag and the stack.
Everything else is decided by the script, through the hooks in the images.
"""

import re
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field

from tests.generators.formats import packets
from tests.generators.formats.packets import FUP
from . import tracers
from .tracers import PtTracer

DIVERTED = object()     # a hook's answer when it has moved the CPU elsewhere

Place = namedtuple("Place", "address name guest")
NOWHERE = Place(0, "-", None)
Happening = namedtuple("Happening", "pid tid cpu event ip values tsc")


@dataclass
class Branch:
    pid: int
    tid: int
    cpu: int
    source: Place
    target: Place
    kind: str
    in_tx: bool
    tsc: int
    tracer: object
    offset: int         # length of the tracer's data just after this branch
    psbs: int           # PSBs written before it
    direct: bool = False
    guest_tid: int = None
    note: str = "-"


@dataclass
class Frame:
    """What an interrupt or a system call saves."""
    ip: int
    regs: dict = field(default_factory=dict)
    zero: bool = False
    irq_on: bool = True


class Space:
    """An address space: private code, and a list of kernel code shared with the others."""

    def __init__(self, kernel, codes=(), cr3=0):
        self.kernel, self.codes, self.cr3 = kernel, list(codes), cr3

    def find(self, address):
        return next(c for c in self.kernel + self.codes if c.start <= address < c.end)

    def symbol(self, name):
        return next(c.symbols[name] for c in self.kernel + self.codes if name in c.symbols)


class Context:
    def __init__(self, space, ip=0, stack=()):
        self.space, self.ip, self.stack = space, ip, list(stack)
        self.regs = defaultdict(int)
        self.zero = self.irq_on = False

    def frame_index(self):
        return max(i for i, item in enumerate(self.stack) if isinstance(item, Frame))


class Cpu:
    def __init__(self, index, tsc, ratio):
        self.index, self.tsc, self.ratio = index, tsc, ratio
        self.task = self.ctx = self.tracer = None
        self.cr3 = 0
        self.vmcs = self.guest = None       # the loaded VMCS; the same while in the guest
        self.transaction = None
        self.psb_at = None                  # a TSC value at which to force a PSB

    @property
    def pt(self):
        """The PT tracer, if it is running."""
        running = isinstance(self.tracer, PtTracer) and self.tracer.enabled
        return self.tracer if running else None

    def traces(self, config_bit):
        return bool(self.pt and self.pt.on and self.pt.config & config_bit)


def register(operand):
    match = re.fullmatch(r"%[re]([a-z]{2})|%r(\d+)d?", operand)
    return match and (match[1] or match[2])


class Walker:
    miss_rate = 0.03        # instructions that miss the cache

    def __init__(self, rng, clock):
        self.rng, self.clock = rng, clock
        self.branches, self.happenings = [], []

    # -- time and truth --

    def spend(self, cpu, ticks):
        after = cpu.tsc + ticks
        if cpu.psb_at and cpu.tsc < cpu.psb_at < after:
            after = cpu.psb_at
        if cpu.tracer:
            cpu.tracer.elapse(cpu.tsc, after)
        cpu.tsc = after

    def stall(self, cpu, periods):
        """Lets at least this many MTC periods pass."""
        self.spend(cpu, int(self.clock.mtc_ticks * (periods + self.rng.random() / 2)))

    def place(self, cpu):
        ip = cpu.ctx.ip
        return Place(ip, cpu.ctx.space.find(ip).describe(ip), cpu.guest)

    def note_branch(self, cpu, source, target, kind):
        tracer = cpu.tracer
        self.branches.append(Branch(
            cpu.task.pid, cpu.task.tid, cpu.index, source, target, kind,
            cpu.transaction is not None, cpu.tsc, tracer, len(tracer.data), len(tracer.psbs)))

    def note(self, cpu, event, ip=None, **values):
        self.happenings.append(Happening(cpu.task.pid, cpu.task.tid, cpu.index, event,
                                         cpu.ctx.ip if ip is None else ip, values, cpu.tsc))

    def arrived(self, cpu, source, kind, how, **extras):
        """Call once the CPU has moved from `source` to its present ip."""
        tracer, target = cpu.tracer, self.place(cpu)
        if not tracer or not tracer.enabled:
            return
        from_seen, to_seen = tracer.branch(how, source.address, target.address, **extras)
        if from_seen:
            if not tracer.on:
                kind = "end+async" if how == "async" else f"end+{kind}"
            self.note_branch(cpu, source, target if to_seen else NOWHERE, kind)
            self.branches[-1].direct = how == "direct"
        elif to_seen:
            self.note_branch(cpu, NOWHERE, target, "begin")

    def jump(self, cpu, target, kind, how, irq_on=None, **extras):
        source, ctx = self.place(cpu), cpu.ctx
        if irq_on is not None and irq_on != ctx.irq_on:
            ctx.irq_on = irq_on
            if cpu.traces(packets.EVENT):
                extras["state"] = cpu.pt.mode_exec()
                self.note(cpu, "iflag", old=int(not irq_on), new=int(irq_on))
        ctx.ip = target
        self.arrived(cpu, source, kind, how, **extras)

    def start_trace(self, cpu):
        cpu.tracer.start(cpu.ctx.ip)
        if cpu.tracer.on:
            self.note_branch(cpu, NOWHERE, self.place(cpu), "begin")

    def stop_trace(self, cpu):
        was_on = cpu.tracer.on
        cpu.tracer.stop(cpu.ctx.ip)
        if was_on:
            self.note_branch(cpu, self.place(cpu), NOWHERE, "end+async")

    # -- execution --

    def interrupt(self, cpu, handler, vector, fault_address=None):
        if cpu.transaction:
            self.abort_transaction(cpu)
        ctx, lead = cpu.ctx, b""
        if cpu.traces(packets.EVENT):
            values = dict(type="INTR", exact=1, vector=vector)
            if fault_address:
                lead = cpu.pt.evd(tracers.EVD_FAULT_ADDRESS, fault_address)
                values["address"] = fault_address
            lead += cpu.pt.cfe(tracers.CFE_INTR, vector)
            self.note(cpu, "evt", **values)
        ctx.stack.append(Frame(ctx.ip, dict(ctx.regs), ctx.zero, ctx.irq_on))
        self.jump(cpu, ctx.space.symbol(handler), "interrupt", "async", irq_on=False, lead=lead)
        return DIVERTED

    def step(self, cpu):
        ip, pt = cpu.ctx.ip, cpu.pt
        forced = cpu.psb_at and cpu.tsc >= cpu.psb_at
        if forced:
            cpu.psb_at = None
        if pt and (forced or pt.psb_due()):
            pt.psb(ip)
        code = cpu.ctx.space.find(ip)
        for name in code.hooks.get(ip, ()):
            answer = getattr(self, f"on_{name}")(cpu)
            if answer is DIVERTED:
                return
            if answer is not None:
                cpu.ctx.regs["ax"] = int(answer)
        ticks = self.rng.randint(3, 7) * self.clock.base_ratio // cpu.ratio + 1
        if self.rng.random() < self.miss_rate:
            ticks += self.rng.randint(60, 700)
        self.spend(cpu, ticks)

        insn = code.insns[ip]
        name = "jcc" if insn.op[0] == "j" and insn.op != "jmp" else insn.op
        if getattr(self, f"do_{name}", self.ordinary)(cpu, insn) is not DIVERTED:
            cpu.ctx.ip = ip + insn.size

    def ordinary(self, cpu, insn):
        ctx, regs = cpu.ctx, cpu.ctx.regs
        first, _, second = insn.args.partition(",")
        if insn.op == "mov" and second == "(%rsp)":         # a retpoline
            ctx.stack[-1] = regs[register(first)]
        elif insn.op == "mov" and second == "%cr3":
            (cpu.guest or cpu).cr3 = regs[register(first)]
            if cpu.pt and cpu.pt.kernel:
                cpu.pt.emit(cpu.pt.pip())
        elif insn.op == "mov" and first.startswith("$"):
            regs[register(second)] = int(first[1:], 16)
        elif insn.op == "lea" and insn.target:
            regs[register(second)] = insn.target
        elif insn.op == "dec":
            regs[register(first)] -= 1
            ctx.zero = regs[register(first)] == 0
        elif insn.op == "test":
            ctx.zero = regs[register(first)] == 0
        elif insn.op == "push":
            ctx.stack.append(regs[register(first)])
        elif insn.op == "pop":
            regs[register(first)] = ctx.stack.pop()
        elif insn.op in ("ud2", "int3", "(bad)"):
            raise RuntimeError(f"the walk ran into {insn.op} at {self.place(cpu).name}")

    def destination(self, cpu, insn):
        if insn.args.startswith("*"):
            return cpu.ctx.regs[register(insn.args[1:])], "indirect"
        return insn.target, "direct"

    def do_jcc(self, cpu, insn):
        zero = cpu.ctx.zero
        if {"je": zero, "jne": not zero}.get(insn.op, self.rng.random() < 0.5):
            self.jump(cpu, insn.target, "jcc", "conditional")
            return DIVERTED
        if cpu.pt and cpu.pt.on:
            cpu.pt.tnt(False)

    def do_jmp(self, cpu, insn):
        target, how = self.destination(cpu, insn)
        self.jump(cpu, target, "jmp", how)
        return DIVERTED

    def do_call(self, cpu, insn):
        target, how = self.destination(cpu, insn)
        cpu.ctx.stack.append(cpu.ctx.ip + insn.size)
        self.jump(cpu, target, "call", how, return_address=cpu.ctx.stack[-1])
        return DIVERTED

    def do_ret(self, cpu, insn):
        self.jump(cpu, cpu.ctx.stack.pop(), "return", "return")
        return DIVERTED

    def do_syscall(self, cpu, insn):
        ctx = cpu.ctx
        ctx.stack.append(Frame(ctx.ip + insn.size, dict(ctx.regs), ctx.zero))
        self.jump(cpu, ctx.space.symbol("entry_SYSCALL_64"), "syscall", "indirect", irq_on=False)
        return DIVERTED

    def leave_kernel(self, cpu, kind):
        ctx = cpu.ctx
        frame = ctx.stack.pop()
        ctx.regs, ctx.zero = defaultdict(int, frame.regs), frame.zero
        self.jump(cpu, frame.ip, kind, "indirect", irq_on=frame.irq_on)
        return DIVERTED

    def do_sysretq(self, cpu, insn):
        return self.leave_kernel(cpu, "sysret")

    def do_iretq(self, cpu, insn):
        if cpu.traces(packets.EVENT):
            cpu.pt.emit(cpu.pt.cfe(tracers.CFE_IRET, with_fup=True), cpu.pt.ip(FUP, cpu.ctx.ip))
            self.note(cpu, "evt", type="IRET", exact=1, vector=0)
        return self.leave_kernel(cpu, "iret")

    def set_interrupt_flag(self, cpu, on):
        if cpu.ctx.irq_on != on:
            cpu.ctx.irq_on = on
            if cpu.traces(packets.EVENT):
                cpu.pt.emit(cpu.pt.mode_exec(), cpu.pt.ip(FUP, cpu.ctx.ip))
                self.note(cpu, "iflag", old=int(not on), new=int(on))

    def do_cli(self, cpu, insn):
        self.set_interrupt_flag(cpu, False)

    def do_sti(self, cpu, insn):
        self.set_interrupt_flag(cpu, True)

    def do_wrmsr(self, cpu, insn):
        if not cpu.ctx.regs["ax"]:
            return self.stop_trace(cpu)
        cpu.ctx.ip += insn.size
        self.start_trace(cpu)
        return DIVERTED

    def do_ptwrite(self, cpu, insn):
        if cpu.traces(packets.PTW):
            pt, size = cpu.pt, 8 if insn.args.startswith("%r") else 4
            exact = bool(pt.config & packets.FUP_ON_PTW)
            payload = cpu.ctx.regs["ax"] % (1 << 8 * size)
            pt.emit(packets.ptw(payload, size, exact), pt.ip(FUP, cpu.ctx.ip) if exact else b"")
            self.note(cpu, "ptwrite", exact=int(exact), payload=payload)

    def mark_transaction(self, cpu, state):
        if cpu.pt and cpu.pt.on:
            cpu.pt.emit(cpu.pt.mode_tsx(), cpu.pt.ip(FUP, cpu.ctx.ip))
            self.note(cpu, "transactions", state=state)

    def do_xbegin(self, cpu, insn):
        cpu.transaction = insn.target, cpu.ctx.regs.copy(), list(cpu.ctx.stack)
        self.mark_transaction(cpu, "begin")

    def do_xend(self, cpu, insn):
        cpu.transaction = None
        self.mark_transaction(cpu, "commit")

    def do_xabort(self, cpu, insn):
        return self.abort_transaction(cpu)

    def abort_transaction(self, cpu):
        fallback, cpu.ctx.regs, cpu.ctx.stack = cpu.transaction
        cpu.transaction, lead = None, b""
        if cpu.pt and cpu.pt.on:
            lead = cpu.pt.mode_tsx(aborted=True)
            self.note(cpu, "transactions", state="abort")
        self.jump(cpu, fallback, "abort", "async", lead=lead)
        return DIVERTED
