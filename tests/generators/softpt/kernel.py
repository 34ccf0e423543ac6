"""A small imagined kernel: puts the captured tasks on CPUs, interrupts them, and logs side-band events.

Each task is a generator that yields the time at which it wants to go on, or
None to sleep until another task wakes it.  Times are TSC ticks.
"""
import heapq
import itertools
from collections import deque

from .flow import SIGNAL, SYSCALL
from .tracers import NEVER, Bts, Pt

NANOSLEEP, WAIT4, CLOCK_NANOSLEEP, EXIT_GROUP = 35, 61, 230, 231
IDLE = (0, 0)


class Buffer:
    """One perf ring: side-band events and AUX data, for a CPU or for a thread."""

    def __init__(self, tracer, cpu=-1, tid=None):
        self.tracer, self.cpu, self.tid = tracer, cpu, tid
        self.events = []    # (time, cpu, pid, tid, name, *arguments)
        self.heads = []     # (time, bytes of AUX data visible from then on)
        self.woke_at = 0
        self.started = set()


class Cpu:
    def __init__(self, number):
        self.number, self.task, self.free_at, self.current = number, None, 0, IDLE


class Kernel:
    def __init__(self, flow, cfg, clock, rng):
        self.flow, self.cfg, self.clock, self.rng = flow, cfg, clock, rng
        self.costs = [1 + len(x) * rng.uniform(0.2, 0.7) for x in flow.lengths]
        self.cpus = [Cpu(n) for n in range(cfg.cpus)]
        self.next_tid = rng.randrange(2000, 900000)
        self.perf_pid = self.next_tid - 1
        self.pid = self.next_tid
        self.buffers = [Buffer(self.new_tracer(), n, self.pid) for n in range(cfg.cpus) if cfg.per_cpu]
        self.wakeups = []   # when perf is woken to empty the rings
        self.timeline, self.order = [], itertools.count()
        self.run_queue, self.sleepers = deque(), []
        self.already_there = []  # side-band events that perf makes up from /proc before it starts
        self.truncations = 0
        self.now = 0
        for task in flow.tasks:
            task.next_seq = task.syscalls[0].seq

    def new_tracer(self):
        return (Bts if self.cfg.bts else Pt)(self.flow, self.costs, self.cfg, self.clock, self.rng)

    def run(self):
        for task in self.flow.tasks if self.cfg.attach else self.flow.tasks[:1]:
            self.spawn(task, self.later(0, 20000) if task.parent else 0)
            for name, *args in task.before:
                if name == "exec":
                    task.bits, task.comm = args
                elif name == "comm":
                    task.comm = args[0]
            self.already_there.append((task.pid, task.tid, "comm", task.comm, False))
            self.already_there += [(task.pid, task.pid, *e) for e in task.before if e[0] == "mmap"]
        while self.timeline:
            self.now, _, task = heapq.heappop(self.timeline)
            when = next(task.life, None)
            if when is not None:
                self.wake(task, when)
        assert all(task.at == len(task.blocks) for task in self.flow.tasks), "a task never finished"

    def wake(self, task, when):
        heapq.heappush(self.timeline, (when, next(self.order), task))

    def later(self, low, high):
        return self.now + self.rng.randrange(low, high)

    def spawn(self, task, when):
        task.tid, task.cpu = self.next_tid, None
        self.next_tid += self.rng.choice((1, 1, 1, 2, 5))
        task.pid = task.leader.tid
        task.ppid = task.parent.pid if task.parent else self.perf_pid
        task.comm = "perf-exec"
        if task.parent:
            task.bits, task.comm = task.parent.leader.bits, task.parent.comm
            if task.leader is not task:
                task.ppid = task.leader.ppid
        if not self.cfg.per_cpu:
            task.buffer = Buffer(self.new_tracer(), tid=task.tid)
            self.buffers.append(task.buffer)
        task.life = self.live(task)
        self.wake(task, when)

    def log(self, task, *event, who=None):
        task.buffer.events.append((self.now, task.cpu.number, *(who or (task.pid, task.tid)), *event))

    # ---- Switching ----

    def log_wide_switch(self, cpu, to, t, preempted=False):
        if self.cfg.per_cpu and self.cfg.privileged:
            events = self.buffers[cpu.number].events
            events.append((t, cpu.number, *cpu.current, "switch_wide", True, preempted, *to))
            events.append((t + 900, cpu.number, *to, "switch_wide", False, False, *cpu.current))
        cpu.current = to

    def start_trace(self, task):
        fresh = task not in task.buffer.started
        if fresh:
            task.buffer.started.add(task)
            self.log(task, "itrace_start")
        task.buffer.tracer.enable(self.now, fresh)

    def stop_trace(self, task, wake=False):
        buffer, tracer = task.buffer, task.buffer.tracer
        tracer.disable(self.now)
        old, head = buffer.heads[-1][1] if buffer.heads else 0, len(tracer.data)
        buffer.heads.append((self.now, head))
        if not self.cfg.snapshot:
            self.log(task, "aux", old, head - old, tracer.full)
        self.truncations += tracer.full
        if wake or tracer.full:
            buffer.woke_at = head + (self.rng.randrange(-3, 4) * self.cfg.watermark // 5 if self.cfg.snapshot else 0)
            self.wakeups.append(self.later(2000, 20000))

    def switch_in(self, task):
        free = [cpu for cpu in self.cpus if not cpu.task]
        if not free:
            self.run_queue.append(task)
            yield None
        else:
            if task.cpu not in free or self.rng.random() < 0.4:
                task.cpu = self.rng.choice(free)
            task.cpu.task = task
        yield max(self.now, task.cpu.free_at) + 100
        if self.cfg.per_cpu:
            task.buffer = self.buffers[task.cpu.number]
        self.log_wide_switch(task.cpu, (task.pid, task.tid), self.now, task.cpu.current == IDLE)
        yield self.later(300, 600)
        self.start_trace(task)
        yield self.later(300, 600)
        if self.cfg.per_cpu and not self.cfg.privileged:
            self.log(task, "switch", False, False)
        yield self.later(2500, 6000)

    def switch_out(self, task, preempted=False, dying=False):
        cpu = task.cpu
        yield self.later(5000, 9000)
        if dying:
            self.stop_trace(task)
            yield self.later(500, 2000)
            self.log(task, "exit", task.ppid)
            yield self.later(5000, 20000)
            if task.leader is not task:
                cpu.current = (task.pid, -1)  # a dead thread has already lost its id
        elif self.cfg.per_cpu and not self.cfg.privileged:
            self.log(task, "switch", True, preempted)
        other = (40 + cpu.number,) * 2 if preempted else IDLE  # a kernel worker, not traced
        self.log_wide_switch(cpu, other, self.now, preempted)
        yield self.later(200, 500)
        if not dying:
            self.stop_trace(task)
        cpu.free_at = self.later(2000, 30000 if preempted else 4000)
        if preempted:
            self.log_wide_switch(cpu, IDLE, cpu.free_at - 1000)
        cpu.task = self.run_queue.popleft() if self.run_queue else None
        if cpu.task:
            cpu.task.cpu = cpu
            self.wake(cpu.task, self.now)

    # ---- System calls ----

    def others_reached(self, task, seq):
        return all(other.next_seq >= seq for other in self.flow.tasks if other is not task)

    def made_call(self, task):
        task.next_seq = task.syscalls[0].seq if task.syscalls else NEVER
        for sleeper in [s for s in self.sleepers if self.others_reached(*s)]:
            self.sleepers.remove(sleeper)
            self.wake(sleeper[0], self.later(3000, 15000))

    def wait_for_others(self, task, seq):
        """Keep the order the capture saw: sleep until every call before `seq` has been made."""
        if not self.others_reached(task, seq):
            yield from self.switch_out(task)
            if not self.others_reached(task, seq):
                self.sleepers.append((task, seq))
                yield None
            yield from self.switch_in(task)

    def apply(self, task, effects):
        for name, *args in effects:
            yield self.later(4000, 30000)
            if name == "fork":
                child = args[0]
                self.spawn(child, self.later(10000, 60000))
                self.log(task, "fork", child.pid, child.tid)
            elif name == "exec":
                task.bits, task.comm = args
                self.log(task, "comm", task.comm, True)
            elif name == "comm":
                task.comm = args[0]
                self.log(task, "comm", task.comm, False)
            else:
                self.log(task, "mmap", *args)
        if effects and effects[0][0] == "exec" and self.cfg.sleep_in_exec:
            yield from self.switch_out(task)
            yield self.later(20000, 200000)
            yield from self.switch_in(task)
        yield self.later(8000, 20000) if effects else self.later(400, 4000)

    def syscall(self, task):
        call = task.syscalls.popleft()
        yield from self.apply(task, call.effects)
        if not task.syscalls:
            if call.nr == EXIT_GROUP and task.leader is self.flow.tasks[0]:
                yield from self.wait_for_others(task, call.seq)
            yield from self.switch_out(task, dying=True)
        self.made_call(task)
        if call.nr in (NANOSLEEP, CLOCK_NANOSLEEP):
            yield from self.switch_out(task)
            yield self.later(100_000, 5_000_000)
            yield from self.switch_in(task)
        elif task.syscalls and (call.blocked or call.nr == WAIT4):
            yield from self.wait_for_others(task, call.after)

    # ---- A task from birth to death ----

    def page_faults(self, task):
        """Where the task first runs code in each 64 KiB, looking at its start-up only."""
        first = {}
        for at, block in enumerate(task.blocks[:200_000] if task.leader is task and not self.cfg.attach else ()):
            first.setdefault(self.flow.start[block] >> 16, at)
        return deque(sorted(first.values()) + [len(task.blocks)])

    def live(self, task):
        cfg, rng = self.cfg, self.rng
        faults = self.page_faults(task)
        yield from self.switch_in(task)
        yield from self.apply(task, () if task.parent or cfg.attach else self.flow.first_exec)
        deadline = 0
        while task.syscalls:
            tracer = task.buffer.tracer
            if deadline <= self.now:
                deadline = self.now + cfg.tick * rng.uniform(0.1, 1.9)
            room = task.buffer.woke_at + cfg.watermark
            if self.flow.kind[task.blocks[task.at]] == SIGNAL:
                task.at += 1  # already in the kernel: go straight to the handler
            tracer.enter(task, self.now)
            kind = tracer.run(task, deadline, faults[0], room)
            if kind == SYSCALL:
                tracer.leave(task, None)
            else:
                tracer.leave(task, self.flow.start[task.blocks[task.at - 1]] if kind == SIGNAL else self.flow.ip(task))
            yield int(tracer.now) + 1
            if kind == SYSCALL:
                yield from self.syscall(task)
                continue
            yield self.later(1500, 7000)
            if len(tracer.data) >= room or tracer.full:
                self.stop_trace(task, wake=True)
                yield self.later(500, 1500)
                self.start_trace(task)
                yield self.later(1000, 3000)
            elif task.at >= faults[0]:
                faults.popleft()
            elif not kind and rng.random() < (0.6 if self.run_queue else cfg.preempt):
                yield from self.switch_out(task, preempted=True)
                yield self.later(1000, 40000)
                yield from self.switch_in(task)
