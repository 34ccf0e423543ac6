"""The script behind the toy kernel: tasks, scheduling, system calls and side-band records.

A case is a subclass of System.  It sets `options`, creates tasks in populate(), says when its
story is over in finished(), and overrides the hooks (on_NAME) it cares about.
"""

import random
from dataclasses import dataclass

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.formats.packets import FUP, le
from tests.generators.formats.perfdata import pack
from tests.tools.runners.perf import run_perf
from .image import Image
from .recording import Recording, Ring, comm_body, file_mapping
from .tracepoint import sched_switch_raw
from .tracers import BtsTracer, Clock, PtTracer, is_kernel
from .walker import Context, Cpu, Frame, Space, Walker

KERNEL_LINK_ADDRESS, USER_LINK_ADDRESS = 0xffffffff81000000, 0x401000
LIBRARY = "/usr/lib/libtoy.so"
SYSCALLS = {0: "read", 1: "write", 9: "mmap", 16: "ioctl", 24: "sched_yield", 35: "nanosleep",
            39: "getpid", 56: "clone", 57: "fork", 59: "execve", 60: "exit", 169: "reboot"}


@dataclass
class Switch:
    """TSC values of the outgoing record, of __switch_to and of the incoming record."""
    cpu: int
    old_tid: int
    new_tid: int
    out_at: int = 0
    at: int = 0
    in_at: int = 0
    traced: bool = False


class Task:
    def __init__(self, pid, tid, comm, ctx):
        self.pid, self.tid, self.comm, self.ctx = pid, tid, comm, ctx
        self.cpu = None             # where it is running
        self.affinity = None
        self.wake_at = 0
        self.preempted = self.dead = self.traced = False
        self.will_exec = None
        self.vcpu = None

    @property
    def ids(self):
        """A thread that has been released no longer has ids to report."""
        return (-1, -1) if self.dead and self.pid != self.tid else (self.pid, self.tid)


class SystemCpu(Cpu):
    def __init__(self, index, tsc, ratio):
        super().__init__(index, tsc, ratio)
        self.idle = self.previous = self.following = None
        self.need_resched = False
        self.tick_at = tsc
        self.ipi = None             # (when, kernel function)
        self.sleep = None           # the MWAIT hint, while asleep
        self.switch = None          # the context switch in progress

    @property
    def interrupt_at(self):
        return min(self.tick_at, self.ipi[0]) if self.ipi else self.tick_at

    @property
    def next_step_at(self):
        return self.tsc if self.sleep is None else max(self.tsc, self.interrupt_at)


class System(Walker):
    options = None
    cpu_count = 2
    kernel_defines = ("THUNKS",)
    min_branches = 1200
    tick_periods = (10, 22)         # time between timer interrupts, in MTC periods
    sleep_periods = (4, 20)
    perf_args = ("--symfs", "symfs")        # perf finds symfs/vmlinux by itself
    itrace = "be"
    extra_fields = ""               # for perf script -F

    def __init__(self, name, seed, scratch):
        rng = random.Random(f"{name}/{seed}")
        super().__init__(rng, Clock(rng.choice((20, 24, 26, 30)), rng.randrange(1 << 20)))
        self.name, self.seed, self.scratch = name, seed, scratch
        self.clock.zero = -rng.randrange(1 << 33, 1 << 35) % (1 << 64)
        self.boot_tsc = self.choose_boot_tsc()
        self.last_pid = rng.randrange(1_000_000, 4_000_000)
        self.slide = rng.randrange(1, 400) << 21
        self.kernel = self.build("kernel", KERNEL_LINK_ADDRESS, self.kernel_defines).load(
            KERNEL_LINK_ADDRESS + self.slide)
        self.kernel_codes = [self.kernel]
        self.files, self.tasks = {}, []
        self.rec, self.recording = None, False
        self.switches = []
        self.cpus = [self.make_cpu(n) for n in range(self.cpu_count)]

    # -- for cases to override --

    def choose_boot_tsc(self):
        return self.rng.randrange(1 << 41, 1 << 46)

    def populate(self):
        raise NotImplementedError

    def finished(self):
        return True

    def extra_events(self):
        return []

    def kernel_maps(self):
        return [(self.kernel, "[kernel.kallsyms]_text")]

    def write_kernel(self, folder, contents):
        if self.options.kernel:
            (folder / "symfs/vmlinux").write_bytes(self.kernel.image.elf)
        (folder / "perf.data").write_bytes(contents)

    def write_extras(self, folder):
        pass

    def verify(self, referee):
        referee.compare_branches()

    # -- setting up --

    def build(self, source, link_at=None, defines=(), against=None):
        return Image(self.scratch, source, self.rng.randrange(1, 1 << 30), link_at, defines,
                     against)

    def new_cr3(self):
        return self.rng.randrange(0x1000, 0x400000) << 12

    def make_cpu(self, index):
        cpu = SystemCpu(index, self.boot_tsc + self.rng.randrange(500),
                        self.clock.base_ratio + self.rng.randrange(-4, 12))
        cpu.ctx = Context(Space(self.kernel_codes), self.kernel.symbols["do_idle"])
        cpu.task = cpu.idle = Task(0, 0, f"swapper/{index}", cpu.ctx)
        cpu.cr3 = self.new_cr3()
        return cpu

    def load_program(self, program):
        path = f"/usr/bin/{program}"
        if path not in self.files:
            self.files[path] = self.build("user", USER_LINK_ADDRESS, [f"PROG_{program}"])
        codes = [self.files[path].load(path=path)]
        if any(hook == "library_function" for _, _, hook in self.files[path].hooks):
            if LIBRARY not in self.files:
                self.files[LIBRARY] = self.build("libtoy")
            base = 0x7f0000000000 + (self.rng.randrange(1 << 27) << 12)
            codes.append(self.files[LIBRARY].load(base, LIBRARY))
        return Space(self.kernel_codes, codes, self.new_cr3())

    def new_task(self, comm, space, user_stack, pid=None):
        """A task that will come to life in ret_from_fork."""
        self.last_pid += self.rng.randrange(1, 40)
        stack = [*user_stack, self.kernel.symbols["ret_from_fork"], 0, 0]
        task = Task(pid or self.last_pid, self.last_pid, comm, Context(space, stack=stack))
        self.tasks.append(task)
        return task

    def spawn(self, program, thread_of=None, comm=None):
        space = thread_of.ctx.space if thread_of else self.load_program(program)
        return self.new_task(comm or program, space, [Frame(space.symbol("_start"))],
                             thread_of and thread_of.pid)

    def launch(self, program):
        """`perf record -- program`"""
        task = self.spawn("perf", comm="perf-exec")
        task.will_exec = program
        del self.files["/usr/bin/perf"]
        return task

    # -- the run --

    def run_until(self, done):
        drain_at = 0
        for _ in range(400_000):
            if done():
                return
            cpu = min(self.cpus, key=lambda c: c.next_step_at)
            if self.recording and cpu.next_step_at >= drain_at:
                if drain_at:
                    self.drain()
                drain_at = cpu.next_step_at + self.rng.randint(30, 60) * self.clock.mtc_ticks
            if cpu.sleep is not None:
                self.wake(cpu)
            elif not self.take_interrupt(cpu):
                self.step(cpu)
        raise RuntimeError(f"{self.name}: the story does not end")

    @property
    def now(self):
        return max(cpu.tsc for cpu in self.cpus)

    def drain(self):
        for cpu in self.cpus:
            if cpu.tracer and cpu.tracer.enabled and cpu.sleep is None:
                self.rec.report_aux(cpu)
        self.rec.drain(self.now + 1000)

    def make_rings(self, targets):
        o = self.options
        if o.bts:
            return [Ring(n, -1, task.tid, BtsTracer(o.kernel, o.user, self.rng))
                    for n, task in enumerate(targets)]
        return [Ring(cpu.index, cpu.index, targets[0].tid if targets else -1,
                     PtTracer(o.kernel, o.user, cpu, self.clock, o.config, o.psb_bytes))
                for cpu in self.cpus]

    def send_ipis(self, function):
        for cpu in self.rng.sample(self.cpus, len(self.cpus)):
            cpu.ipi = self.now + self.rng.randrange(200, 2500), function

    def record(self):
        scope = self.options.scope
        targets = self.populate() or []
        warm_until = self.boot_tsc + self.rng.randint(30, 40) * self.clock.mtc_ticks
        self.run_until(lambda: min(cpu.next_step_at for cpu in self.cpus) > warm_until)
        self.run_until(lambda: all(task.cpu is None for task in targets))

        self.rec = Recording(self.options, self.clock, self.make_rings(targets), self.cpu_count,
                             self.rng.randrange(10, 5000), self.extra_events())
        self.rec.begin(self.kernel_maps(), targets or self.tasks, targets)
        self.recording = True
        for task in targets:
            task.traced = scope == "thread"
        if scope == "system":
            self.send_ipis("pt_event_add")
        self.run_until(lambda: len(self.branches) >= self.min_branches and self.finished())
        if scope == "system":
            self.send_ipis("pt_event_stop")
            self.run_until(lambda: all(cpu.tracer is None for cpu in self.cpus))
        self.rec.drain(self.now + 1000)

    def write(self, folder):
        (folder / "symfs").mkdir(parents=True)
        for path, image in self.files.items():
            file = folder / "symfs" / path.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(image.elf)
        self.write_kernel(folder, self.rec.finish(self.kernel, self.files))
        (folder / "args").write_text(" ".join(self.perf_args) + "\n")
        self.write_extras(folder)

    def inject(self, folder, *args):
        """Runs perf inject, and returns what it says."""
        result = run_perf("inject", *args, cwd=folder, home=self.scratch)
        if result.returncode:
            raise RuntimeError(f"{self.name}: perf inject exits with {result.returncode}: {result.stderr}")
        return result.stderr

    def watched(self, task):
        return self.recording and (self.options.scope == "system" or task.traced)

    def log(self, cpu, *args, **kwargs):
        if self.watched(cpu.task):
            self.rec.log(cpu, *args, **kwargs)

    # -- interrupts and sleep --

    def take_interrupt(self, cpu):
        if not cpu.ctx.irq_on or cpu.tsc < cpu.interrupt_at:
            return False
        if cpu.ipi and cpu.tsc >= cpu.ipi[0]:
            self.interrupt(cpu, "asm_sysvec_call_function_single", 251)
        else:
            cpu.tick_at = cpu.tsc + int(self.rng.uniform(*self.tick_periods)
                                        * self.clock.mtc_ticks)
            self.interrupt(cpu, "asm_sysvec_apic_timer_interrupt", 236)
        return True

    def on_ipi_function(self, cpu):
        function, cpu.ipi = cpu.ipi[1], None
        return self.kernel.symbols[function]

    def on_tick(self, cpu):
        cpu.need_resched = cpu.task is not cpu.idle and self.rng.random() < 0.7

    def on_may_fault(self, cpu):
        if self.rng.random() < 0.3:
            address = 0x7ffd00000000 + self.rng.randrange(1 << 30)
            return self.interrupt(cpu, "asm_exc_page_fault", 14, address)

    def on_mwait_hint(self, cpu):
        return self.rng.choice((0x00, 0x01, 0x20, 0x20, 0x21))

    def do_mwait(self, cpu, insn):
        cpu.sleep = hint = cpu.ctx.regs["ax"]
        pt = cpu.pt
        if pt and pt.config & packets.PWR_EVT:
            entry = bytes([0x02, 0x22, 0, hint])
            if pt.on:
                pt.emit(b"\x02\xc2" + le(hint, 4) + le(1, 4), entry, b"\x02\xe2",
                        pt.ip(FUP, cpu.ctx.ip))
                self.note(cpu, "mwait", hints=hint, extensions=1)
            else:
                pt.emit(entry, b"\x02\x62")
            self.note(cpu, "pwre", hw=0, cstate=hint >> 4, sub_cstate=hint & 15)
            self.note(cpu, "exstop", exact=int(pt.on))
        elif pt:
            pt.emit()

    def wake(self, cpu):
        """In a deep C-state the crystal count stops being traced, so TSC and TMA follow."""
        hint, pt, wake_at = cpu.sleep, cpu.pt, cpu.next_step_at + self.rng.randrange(20, 200)
        cpu.sleep, deep = None, hint >= 0x20
        if deep:
            cpu.tsc = wake_at
            if pt:
                pt.restart_clocks()
                pt.cycles += 8
                pt.emit(pt.tsc_tma(), pt.cbr())
        else:
            self.spend(cpu, wake_at - cpu.tsc)
        if pt and pt.config & packets.PWR_EVT:
            deepest = 5 if deep else 0
            last = self.rng.choice((0, deepest))
            pt.emit(b"\x02\xa2" + le(1 << 8 | last << 4 | deepest, 5))
            self.note(cpu, "pwrx", deepest=deepest, last=last, wake_reason=1)

    # -- the trace driver --

    def on_task_is_traced(self, cpu):
        return cpu.task.traced

    def on_itrace_start(self, cpu):
        ring = self.rec.ring_of(cpu)
        cpu.tracer = ring.tracer
        if not ring.announced:
            ring.announced = True
            self.rec.log(cpu, pd.ITRACE_START, pack("II", cpu.task.pid, cpu.task.tid),
                         event=self.rec.trace)

    def on_aux_done(self, cpu):
        self.rec.report_aux(cpu)
        cpu.tracer = None

    # -- scheduling --

    def runnable(self, cpu):
        return [task for task in self.tasks
                if task.cpu is None and not task.dead and task.wake_at <= cpu.tsc
                and task.affinity in (None, cpu.index)]

    def on_work_waiting(self, cpu):
        return bool(self.runnable(cpu))

    def on_need_resched(self, cpu):
        cpu.task.preempted = cpu.need_resched
        return cpu.need_resched

    def on_preempt_user(self, cpu):
        return not is_kernel(cpu.ctx.stack[-1].ip) and self.on_need_resched(cpu)

    def on_pick_next(self, cpu):
        cpu.need_resched, task, waiting = False, cpu.task, self.runnable(cpu)
        if waiting:
            cpu.following = self.rng.choice(waiting)
        elif task.dead or task.wake_at > cpu.tsc:
            cpu.following = cpu.idle
        else:
            return False
        cpu.following.cpu = cpu
        cpu.switch = Switch(cpu.index, task.tid, cpu.following.tid)
        if self.recording:
            self.switches.append(cpu.switch)
        return True

    def on_sched_tracepoint(self, cpu):
        if self.recording:
            state = 64 if cpu.task.dead else int(cpu.task.wake_at > cpu.tsc)
            raw = sched_switch_raw(cpu.task, state, cpu.following)
            self.rec.log_sample(cpu, self.rec.switches, cpu.ctx.ip, raw=raw)
        cpu.switch.out_at = cpu.tsc

    def log_switch(self, cpu, other, misc):
        flavour = self.options.have_sched_switch
        if flavour == 3:
            self.log(cpu, pd.SWITCH_CPU_WIDE, pack("II", *other.ids), misc, ids=cpu.task.ids)
        elif flavour == 2:
            self.log(cpu, pd.SWITCH, b"", misc)

    def on_sched_out(self, cpu):
        """Half the time the switch drags on, so that MTCs fall between record and switch."""
        self.log_switch(cpu, cpu.following,
                        pd.MISC_SWITCH_OUT | pd.MISC_PREEMPT * cpu.task.preempted)
        cpu.task.preempted = False
        cpu.switch.out_at = cpu.switch.out_at or cpu.tsc
        if self.rng.random() < 0.5:
            self.stall(cpu, 1)

    def on_other_mm(self, cpu):
        return cpu.following is not cpu.idle and cpu.following.ctx.space.cr3 != cpu.cr3

    def on_next_cr3(self, cpu):
        return (cpu.following or cpu.task).ctx.space.cr3

    def on_swap_stacks(self, cpu):
        cpu.following.ctx.ip, cpu.following.ctx.irq_on = cpu.ctx.ip, False
        cpu.ctx = cpu.following.ctx

    def on_switched(self, cpu):
        """The first instruction of __switch_to: from here on the CPU is the next task's."""
        cpu.previous, cpu.task, cpu.following = cpu.task, cpu.following, None
        cpu.switch.at, cpu.switch.traced = cpu.tsc, bool(cpu.pt)
        if self.rng.random() < 0.5:
            self.stall(cpu, 1)

    def on_sched_in(self, cpu):
        self.log_switch(cpu, cpu.previous, 0)
        cpu.switch.in_at = cpu.tsc
        self.stall(cpu, 1)      # an MTC before user code and before the next switch

    def on_release_prev(self, cpu):
        cpu.previous.cpu = None

    # -- system calls --

    def syscall_frame(self, cpu):
        return cpu.ctx.stack[cpu.ctx.frame_index()]

    def on_syscall_handler(self, cpu):
        return self.kernel.symbols["__x64_sys_" + SYSCALLS[self.syscall_frame(cpu).regs["ax"]]]

    def on_sleep(self, cpu):
        cpu.task.wake_at = cpu.tsc + self.rng.randint(*self.sleep_periods) * self.clock.mtc_ticks

    def on_clone(self, cpu):
        parent, frame = cpu.task, self.syscall_frame(cpu)
        is_thread, space = SYSCALLS[frame.regs["ax"]] == "clone", parent.ctx.space
        if not is_thread:
            space = Space(self.kernel_codes, space.codes, self.new_cr3())
        stack = cpu.ctx.stack[:cpu.ctx.frame_index()] + [Frame(frame.ip, {**frame.regs, "ax": 0})]
        child = self.new_task(parent.comm, space, stack, parent.pid if is_thread else None)
        child.will_exec, child.wake_at = parent.will_exec, cpu.tsc + 2 * self.clock.mtc_ticks
        self.log(cpu, pd.FORK, pack("IIIIQ", child.pid, parent.pid, child.tid, parent.tid,
                                    self.clock.ns(cpu.tsc)))
        frame.regs["ax"] = child.tid

    def on_exec(self, cpu):
        task, ctx = cpu.task, cpu.ctx
        task.comm, ctx.space = task.will_exec, self.load_program(task.will_exec)
        ctx.stack[:ctx.frame_index() + 1] = [Frame(ctx.space.symbol("_start"))]
        if self.options.scope == "task":        # enable_on_exec
            task.traced = True
            self.on_itrace_start(cpu)
            self.start_trace(cpu)
        self.log(cpu, pd.COMM, comm_body(task), pd.MISC_COMM_EXEC)
        for code in ctx.space.codes:
            self.spend(cpu, self.rng.randrange(100, 400))
            self.log(cpu, pd.MMAP2, file_mapping(task, code), pd.MISC_USER)
        self.stall(cpu, 1)

    def on_exit(self, cpu):
        task = cpu.task
        if task.traced:
            self.stop_trace(cpu)
            self.on_aux_done(cpu)
        self.log(cpu, pd.EXIT, pack("IIIIQ", task.pid, 1, task.tid, 1, self.clock.ns(cpu.tsc)))
        task.dead, task.traced = True, False

    def on_recording(self, cpu):
        return self.recording and (self.options.scope != "system"
                                   or all(c.tracer for c in self.cpus))

    def on_file_read_op(self, cpu):
        return self.kernel.symbols["pipe_read"]

    def on_library_function(self, cpu):
        return cpu.ctx.space.symbol("toy_checksum")

    def on_should_quit(self, cpu):
        return False

    def ignore(self, cpu):
        pass

    on_write = on_site_key = on_site_key_target = on_site_fentry = on_site_call = ignore
