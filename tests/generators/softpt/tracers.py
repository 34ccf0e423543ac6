"""The trace hardware: one tracer for each AUX buffer, driven by kernel.py.

enable/disable are the driver switching the unit on and off, enter/leave are
crossings into and out of user mode, and run executes user code.
"""
import struct
from collections import deque

from tests.generators.formats import packets
from tests.generators.formats.packets import EXTENDED_48, FULL, FUP, LOW_48, TIP, TIP_PGD, TIP_PGE
from .flow import CALL, ICALL, IJMP, JCC, JMP, PLAIN, PTWRITE, RET, SIGNAL, SYSCALL

NEVER = float("inf")


class Tracer:
    def __init__(self, flow, costs, cfg, clock, rng):
        self.flow, self.cfg, self.clock, self.rng = flow, cfg, clock, rng
        self.info = list(zip(flow.kind, flow.next, costs))
        self.data = bytearray()
        self.now = 0
        self.full = False   # the buffer ran full and recording has stopped
        self.overflows = self.kernel_records = 0
        # What the data shows: (task, first block, end block, offset a decoder
        # must start at or before, offset it must read up to).
        self.spans = []

    def stop_inside(self, task):
        """An interrupt arrived: choose how far into its current block the task had got."""
        size = len(self.flow.lengths[task.blocks[task.at]])
        if size > task.offset:
            task.offset = self.rng.randrange(task.offset, size)


class Bts(Tracer):
    RECORD = struct.Struct("<3Q")
    RETURN_TO_USER = 0xFFFFFFFF81C00F87

    def enable(self, t, fresh):
        self.now = t

    def disable(self, t):
        if self.cfg.bts_null_tail:
            self.data += bytes(self.RECORD.size)

    def enter(self, task, t):
        self.now = t
        if self.cfg.bts_kernel_edges:
            self.data += self.RECORD.pack(self.RETURN_TO_USER, self.flow.ip(task), 0)
            self.kernel_records += 1

    def leave(self, task, asynchronous):
        pass

    def run(self, task, deadline, stop, room):
        flow, blocks = self.flow, task.blocks
        while task.at < stop:
            block = blocks[task.at]
            kind, _, cost = self.info[block]
            self.now += cost + 40  # storing a record is slow
            if self.now >= deadline or len(self.data) >= room:
                self.stop_inside(task)
                return None
            task.at, task.offset = task.at + 1, 0
            if kind in (SYSCALL, SIGNAL):
                return kind
            if flow.taken(block, blocks[task.at]):
                begin = len(self.data)
                predicted = 16 if self.rng.random() < 0.95 else 0
                self.data += self.RECORD.pack(flow.last[block], flow.start[blocks[task.at]], predicted)
                if self.cfg.snapshot or not self.cfg.bts_null_tail:
                    self.spans.append((task, task.at - 1, task.at, begin, len(self.data)))
        return None


class Pt(Tracer):
    def __init__(self, *args):
        super().__init__(*args)
        cfg = self.cfg
        self.out = self.data        # a scratch buffer while packets are being lost
        self.tnt = 1                # pending bits below a stop bit
        self.tnt_full = 1 << (47 if cfg.long_tnt else 6)
        self.deferred = []
        self.last_ip = None         # None: the next IP goes out uncompressed
        self.stack = deque(maxlen=64)
        self.bits = 64
        self.mode_sent = None
        self.psb_at = 0
        self.psb_bytes = cfg.psb_bytes or 2048 << cfg.psb_period
        self.cbr = self.clock.nonturbo + self.rng.randrange(0, 14)
        self.cyc_time = 0           # the moment up to which cycles have been reported
        self.cyc_min = 1 << cfg.cyc_thresh - 1 if cfg.cyc_thresh else 1
        self.span = None
        self.overflow_ends = None
        self.next_overflow = self.draw(cfg.overflow_every)
        self.next_full = self.draw(cfg.full_every)

    def draw(self, mean):
        return mean * self.rng.uniform(0.3, 1.7) if mean else NEVER

    # ---- Packets ----

    def put_cyc(self):
        if not self.cfg.cyc:
            return
        rate = self.cbr / self.clock.nonturbo
        n = int((self.now - self.cyc_time) * rate)
        if n < self.cyc_min:
            return
        self.cyc_time += n / rate
        self.out += packets.cyc(n)

    def put_ip(self, opcode, ip):
        form = packets.shortest_form(ip, self.last_ip)
        if self.cfg.odd_ip_forms and self.rng.random() < 0.1:
            form = self.rng.choice([EXTENDED_48, FULL] if self.last_ip is None else [EXTENDED_48, LOW_48, FULL])
        self.last_ip = ip
        self.out += packets.ip(opcode, form, ip)

    def flush(self):
        if self.tnt == 1:
            return
        self.put_cyc()
        self.out += packets.tnt(self.tnt)
        self.tnt = 1
        if self.deferred:
            for ip in self.deferred:
                self.put_ip(TIP, ip)
            self.deferred.clear()

    def put_tip(self, ip):
        self.flush()
        self.put_cyc()
        self.put_ip(TIP, ip)

    def put_mode(self):
        self.out += packets.mode_exec(self.bits)
        self.mode_sent = self.bits

    def put_time(self):
        clock = self.clock
        if self.cfg.tsc:
            self.put_cyc()
            self.out += packets.tsc(clock.tsc(self.now))
            if self.cfg.mtc:
                ctc = clock.ctc(self.now)
                self.pad(8)
                self.out += packets.tma(ctc, int(self.now) - clock.when_ctc(ctc))
                self.pad(8)
        self.out += packets.cbr(self.cbr)

    def pad(self, alignment):
        self.out += bytes(-len(self.out) % alignment)

    def put_psb(self, task=None):
        """PSB+; with a task, packets are enabled and it says where the task is."""
        self.flush()
        if task:
            self.close_span(task)
        self.pad(self.rng.choice((1, 8, 16)))
        self.psb_at = len(self.data)
        self.out += packets.PSB
        # perf 6.1 expands this PSB's FUP from the IP before the PSB: where that would go wrong, send all of it.
        self.last_ip = None if task and (self.last_ip or 0) >> 32 and not self.flow.ip(task) >> 32 else 0
        self.stack.clear()
        time_first = self.clock.nonturbo & 1  # the order differs between processors
        if time_first:
            self.put_time()
        if task:
            self.out += bytes(3) + packets.mode_tsx(in_transaction=False)
            self.put_mode()
            self.put_ip(FUP, self.flow.ip(task))
            self.span = task.at, self.psb_at
        else:
            self.mode_sent = None
        if not time_first:
            self.put_time()
        self.out += packets.PSBEND

    def psb_due(self):
        return self.out is self.data and len(self.data) - self.psb_at >= self.psb_bytes

    def close_span(self, task):
        if self.span:
            self.spans.append((task, self.span[0], task.at, self.span[1], len(self.data)))
        self.span = None

    # ---- Time ----

    def arm_mtc(self, count):
        self.mtc_count = count
        self.next_mtc = self.clock.when_ctc(count << self.cfg.mtc_period)

    def put_mtc(self):
        if self.cfg.mtc:
            now, self.now = self.now, self.next_mtc
            self.put_cyc()
            self.now = now
            self.out += packets.mtc(self.mtc_count)
        self.arm_mtc(self.mtc_count + 1)

    def pass_kernel_time(self, t):
        if self.overflow_ends is not None:
            self.end_overflow(None)
        while self.next_mtc <= t:
            self.now = self.next_mtc
            self.put_mtc()
            if self.psb_due():
                self.put_psb()
        self.now = t

    # ---- Losing packets ----

    def start_losing(self, task):
        self.flush()
        self.close_span(task)
        self.out = bytearray()

    def end_overflow(self, task):
        self.flush()
        self.out, self.overflow_ends, self.last_ip = self.data, None, None
        self.stack.clear()
        self.out += packets.OVF
        self.overflows += 1
        if task:
            self.put_ip(FUP, self.flow.ip(task))
            self.span = task.at, self.psb_at

    def maybe_lose(self, task, elapsed):
        self.next_overflow -= elapsed
        self.next_full -= elapsed
        if self.overflow_ends is not None and self.now >= self.overflow_ends:
            self.end_overflow(task)
        # Start only just after a branch that made a packet, so that what survives is well defined.
        elif (self.out is self.data and not task.offset and task.at > self.span[0]
              and self.flow.kind[task.blocks[task.at - 1]] in (JCC, RET, IJMP, ICALL)):
            if self.next_overflow <= 0:
                self.start_losing(task)
                self.overflow_ends = self.now + self.rng.uniform(100, 4000)
                self.next_overflow = self.draw(self.cfg.overflow_every)
            elif self.next_full <= 0:
                self.start_losing(task)
                self.full = True
                self.next_full = self.draw(self.cfg.full_every)

    # ---- What the kernel does to the unit ----

    def enable(self, t, fresh):
        self.now = self.cyc_time = t
        self.arm_mtc((self.clock.ctc(t) >> self.cfg.mtc_period) + 1)
        self.last_ip = self.mode_sent = None
        self.stack.clear()
        if self.rng.random() < 0.15:
            self.cbr = self.clock.nonturbo + self.rng.randrange(-6, 14)
        if self.full:
            self.out, self.full = self.data, False
            fresh = fresh or self.rng.random() < 0.5
        if fresh:
            self.put_psb()
        else:
            self.put_time()

    def disable(self, t):
        self.pass_kernel_time(t)
        self.pad(16)

    def enter(self, task, t):
        self.pass_kernel_time(t)
        self.bits = task.leader.bits
        if self.mode_sent != self.bits:
            self.put_cyc()
            self.put_mode()
        self.put_cyc()
        self.put_ip(TIP_PGE, self.flow.ip(task))
        if self.out is self.data:
            self.span = task.at, self.psb_at

    def leave(self, task, asynchronous):
        self.flush()
        self.put_cyc()
        if asynchronous:
            self.put_ip(FUP, asynchronous)
        self.out.append(TIP_PGD)
        self.close_span(task)

    def run(self, task, deadline, stop, room):
        """Run until a SYSCALL or SIGNAL block (returned), the deadline, block `stop` or `room` bytes."""
        lossy = self.cfg.overflow_every or self.cfg.full_every
        while True:
            began = self.now
            kind = self.run_blocks(task, min(deadline, self.next_mtc), stop)
            if kind or task.at >= stop:
                return kind
            if deadline < self.next_mtc:
                self.now = max(self.now, deadline)
                self.stop_inside(task)
                return None
            self.now = self.next_mtc  # the block under way counts as having stalled
            self.put_mtc()
            if lossy:
                self.maybe_lose(task, self.now - began)
            if self.psb_due():
                self.stop_inside(task)
                self.put_psb(task)
            if len(self.data) >= room:
                self.stop_inside(task)
                return None

    def run_blocks(self, task, limit, stop):
        blocks, info, start, stack, full = task.blocks, self.info, self.flow.start, self.stack, self.tnt_full
        compress, defer = not self.cfg.noretcomp, self.cfg.deferred_tip
        scale = self.clock.nonturbo / self.cbr * self.rng.uniform(0.7, 1.6)
        at, now, result = task.at, self.now, None
        while at < stop:
            kind, after, cost = info[blocks[at]]
            now += cost * scale
            if now >= limit:
                break
            self.now = now
            at += 1
            if kind == JCC:
                self.tnt = tnt = self.tnt * 2 + (start[blocks[at]] != after)
                if tnt >= full:
                    self.flush()
            elif kind == JMP or kind == PLAIN:
                pass
            elif kind == CALL:
                if start[blocks[at]] != after:  # a call to the next instruction is not remembered
                    stack.append(after)
            elif kind == RET:
                to = start[blocks[at]]
                if stack and stack.pop() == to and compress:
                    self.tnt = tnt = self.tnt * 2 + 1
                    if tnt >= full:
                        self.flush()
                else:
                    self.put_tip(to)
                    if not self.cfg.keep_stack_on_miss:
                        stack.clear()
            elif kind == IJMP or kind == ICALL:
                if kind == ICALL:
                    stack.append(after)
                if defer and self.tnt > 1 and len(self.deferred) < 4:
                    self.deferred.append(start[blocks[at]])
                else:
                    self.put_tip(start[blocks[at]])
            elif kind == PTWRITE:
                self.put_ptw(start[blocks[at - 1]], *task.ptwrites.popleft())
            else:
                result = kind
                break
        if at != task.at:
            task.at, task.offset = at, 0
        return result

    def put_ptw(self, ip, size, payload):
        if self.cfg.ptw:
            self.flush()
            self.put_cyc()
            self.out += packets.ptw(payload, size, self.cfg.fup_on_ptw)
            if self.cfg.fup_on_ptw:
                self.put_ip(FUP, ip)
