"""The part played by `perf record` and by the kernel's ring buffers."""

from dataclasses import dataclass

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.formats.perfdata import Event, cstring, pack, record
from . import tracers
from .tracepoint import SCHED_SWITCH_ID, sched_switch_tracing_data

PT_PMU, BTS_PMU = 8, 7
RELEASE = "6.1.0-toy"


@dataclass
class Options:
    """The gist of a `perf record` command line."""
    command: str
    scope: str = "system"       # system (-a), task (a workload) or thread (--per-thread)
    kernel: bool = True
    user: bool = True
    config: int = tracers.DEFAULT_CONFIG
    bts: bool = False
    tracepoint: bool = False    # sched:sched_switch, in the file format of perf 4.3
    filter: str = ""
    psb_bytes: int = 500

    @property
    def have_sched_switch(self):
        return 1 if self.tracepoint else {"system": 3, "task": 2, "thread": 0}[self.scope]


class Ring:
    """A ring buffer with its AUX area.  It belongs to a CPU or to a thread."""

    def __init__(self, index, cpu, tid, tracer):
        self.index, self.cpu, self.tid, self.tracer = index, cpu, tid, tracer
        self.records = []
        self.announced = False      # ITRACE_START has been written


def mmap2_body(task, start, size, offset, path, prot=5):
    inode = 0 if path.startswith("//") else 1000 + sum(path.encode())
    return pd.mmap2_body(task.pid, task.tid, start, size, offset, path, (8 * bool(inode), bool(inode), inode, 0), prot)


def file_mapping(task, code):
    return mmap2_body(task, code.start, code.page_size, code.image.file_offset, code.path)


def comm_body(task):
    return pack("II", task.pid, task.tid) + cstring(task.comm)


def add_kernel_mapping(out, code, name, misc=pd.MISC_KERNEL, pid=-1):
    """For the kernel proper, the offset field holds the run-time address of _text."""
    size, offset = (code.page_size, 0) if name.startswith("/") else (code.end - 1 - code.start, code.start)
    out.add_synthesized(pd.MMAP, pack("IIQQQ", pid, 0, code.start, size, offset) + cstring(name), misc)


class Recording:
    def __init__(self, options, clock, rings, cpu_count, first_id, extra_events=()):
        self.options, self.clock, self.rings, self.cpu_count = options, clock, rings, cpu_count
        self.trace, self.tracking, self.text_pokes, self.switches = self.make_events()
        events = [self.trace, *extra_events, self.switches, self.tracking, self.text_pokes]
        self.file = pd.PerfFile([e for e in events if e], 112 if options.tracepoint else 128)
        self.file.number_events(first_id, len(rings))
        self.keep_aux = not any(e.aux_sample_size for e in extra_events)

    def make_events(self):
        o = self.options
        fields = pd.S_IP | pd.S_TID | pd.S_IDENTIFIER
        common = ["disabled"] + ["enable_on_exec"] * (o.scope == "task")
        common += ["exclude_guest"] * ("--guest" not in o.command)
        if o.scope != "thread":
            fields |= pd.S_TIME | pd.S_CPU
            common.append("inherit")
        user_only = ["exclude_kernel", "exclude_hv"]
        excluded = user_only if not o.kernel else ["exclude_user", "exclude_hv"] * (not o.user)
        name = next(w for w in o.command.replace("{", " ").replace("/u,", "/u ").split()
                    if w.startswith("intel_"))
        trace = Event(name, BTS_PMU if o.bts else PT_PMU, 0 if o.bts else o.config, fields,
                      common + excluded)
        tracked = ["mmap", "comm", "task", "mmap2", "comm_exec"]
        tracked += ["context_switch"] * (o.have_sched_switch > 1)
        tracking = Event("dummy:u", pd.SOFTWARE, pd.DUMMY, fields, common + user_only + tracked)
        text_pokes = switches = None
        if o.tracepoint:
            switches = Event("sched:sched_switch", 2, SCHED_SWITCH_ID,
                             fields | pd.S_PERIOD | pd.S_RAW, common)
        elif o.kernel and not o.bts:
            text_pokes = Event("dummy:u", pd.SOFTWARE, pd.DUMMY, fields, user_only + ["text_poke", "ksymbol"])
        return trace, tracking, text_pokes, switches

    # -- what perf writes before tracing starts --

    def add_auxtrace_info(self):
        o, clock = self.options, self.clock
        if o.bts:
            self.file.add_bts_info(BTS_PMU, clock)
        else:
            self.file.add_pt_info(PT_PMU, clock, o.have_sched_switch, (clock.tsc_per_ctc * 2, 2),
                                  nonturbo=None if o.tracepoint else clock.base_ratio, address_filter=o.filter,
                                  event_trace=bool(o.config & packets.EVENT))

    def begin(self, kernel_maps, tasks, targets):
        o, out, modern = self.options, self.file, not self.options.tracepoint
        if modern:
            out.add_time_conv(self.clock)
            out.add_id_index([(ring.cpu, ring.tid) for ring in self.rings])
        self.add_auxtrace_info()
        for mapping in kernel_maps:
            add_kernel_mapping(out, *mapping)
        if modern:
            out.add_thread_map([task.tid for task in targets] or [-1])
            out.add_cpu_map([-1] if o.scope == "thread" else range(self.cpu_count))
        for task in tasks:
            if o.scope != "task":
                parent = 1 if task.tid == task.pid else task.pid
                out.add_synthesized(pd.FORK, pack("IIIIQ", task.pid, parent, task.tid, parent, 0),
                                    pd.MISC_FORK_EXEC * modern)
            out.add_synthesized(pd.COMM, comm_body(task))
            if o.scope != "task" and task.tid == task.pid:
                for code in task.ctx.space.codes:
                    out.add_synthesized(pd.MMAP2, file_mapping(task, code), pd.MISC_USER)
        if modern:
            out.add(record(pd.FINISHED_INIT))

    # -- while tracing --

    def ring_of(self, cpu):
        if self.options.scope == "thread":
            return next(ring for ring in self.rings if ring.tid == cpu.task.tid)
        return self.rings[cpu.index]

    def log(self, cpu, kind, body, misc=0, event=None, ids=None):
        ring, event = self.ring_of(cpu), event or self.tracking
        pid, tid = ids or (cpu.task.pid, cpu.task.tid)
        ring.records.append(record(kind, body + event.trailer(
            pid, tid, self.clock.ns(cpu.tsc), cpu.index, event.ids[ring.index]), misc))

    def log_sample(self, cpu, event, ip, **data):
        ring = self.ring_of(cpu)
        ring.records.append(record(pd.SAMPLE, event.sample(
            event.ids[ring.index], ip, cpu.task.pid, cpu.task.tid, self.clock.ns(cpu.tsc),
            cpu.index, **data), pd.MISC_KERNEL if tracers.is_kernel(ip) else pd.MISC_USER))

    def report_aux(self, cpu, truncated=False):
        tracer = cpu.tracer
        tracer.flush()
        size = len(tracer.data) - tracer.reported
        if self.keep_aux and (size or truncated):
            self.log(cpu, pd.AUX, pack("QQQ", tracer.reported, size, truncated), event=self.trace)
            tracer.reported += size

    def drain(self, tsc):
        """One pass of perf over all its buffers."""
        for ring in self.rings:
            self.file.add(b"".join(ring.records))
            ring.records.clear()
            tracer = ring.tracer
            if tracer.reported > tracer.saved:
                self.file.add_auxtrace(tracer.data[tracer.saved:tracer.reported], tracer.saved,
                                       tsc, ring.index, ring.tid, ring.cpu)
                tracer.saved = tracer.reported
                tracer.buffer_ends.append(tracer.saved)
        self.file.add(record(pd.FINISHED_ROUND))

    # -- the header --

    def finish(self, kernel, files):
        o, out = self.options, self.file
        sized = not o.tracepoint
        out.add_build_id("[kernel.kallsyms]", kernel.image.build_id, pd.MISC_KERNEL,
                         with_size=sized)
        for path, image in files.items():
            out.add_build_id(path, image.build_id, pd.MISC_USER, with_size=sized)
        out.features |= pd.machine_features(
            "toybox", *(("4.2.0-toy", "4.3") if o.tracepoint else (RELEASE, "6.1")), self.cpu_count,
            f"Scripted CPU @ {self.clock.base_ratio / 10:.2f}GHz", "GenuineIntel,6,143,8", 16 << 20, o.command.split(),
            {1: "software", 2: "tracepoint", 4: "cpu", BTS_PMU: "intel_bts", PT_PMU: "intel_pt"})
        if o.tracepoint:
            out.features[pd.F_TRACING_DATA] = sched_switch_tracing_data()
        return out.contents()
