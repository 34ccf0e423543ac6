"""Writes what kernel.py logged as the file that perf record 6.1 would have made of it."""
from bisect import bisect_right

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.formats.perfdata import Event, cstring, header_string, header_strings, pack, record
from .config import Config

# The terms of the intel_pt event, and what one of each adds to its config.
TERMS = dict(cyc=packets.CYC, fup_on_ptw=packets.FUP_ON_PTW, mtc=packets.MTC, tsc=packets.TSC,
             noretcomp=packets.NORETCOMP, ptw=packets.PTW, mtc_period=1 << packets.MTC_PERIOD_AT,
             cyc_thresh=1 << packets.CYC_THRESH_AT, psb_period=1 << packets.PSB_PERIOD_AT)
MEMORY_KB, FREE_KB = 16_217_088, 9_400_320
CPU_RANGE, UPDATE_NAME = 2, 2


def event_name(cfg):
    if cfg.bts:
        return "intel_bts//u"
    terms = [f"{term}={int(getattr(cfg, term))}" for term in TERMS if getattr(cfg, term) != getattr(Config, term)]
    return f"intel_pt/{','.join(terms)}/u"


def command_line(cfg, argv, pid):
    options = ([] if cfg.per_cpu else ["--per-thread"]) + ["-T"] * cfg.sample_time + ["-o", "-"] * cfg.pipe
    options += [f"-S{cfg.snapshot}"] if cfg.snapshot else []
    options += ["-p", str(pid)] if cfg.attach else ["--", *argv]
    return ["/usr/bin/perf", "record", "-e", event_name(cfg), *options]


def make_events(cfg, pmu):
    """The trace, the event that tracks tasks and mappings, and the one for CPU-wide switches or None."""
    fields = pd.S_IP | pd.S_TID | pd.S_IDENTIFIER
    fields |= pd.S_TIME | pd.S_CPU if cfg.per_cpu else pd.S_TIME * cfg.sample_time

    def event(name, kind, config, flags, **more):
        return Event(name, kind, config, fields, ["exclude_kernel", "exclude_hv", *flags],
                     read_format=pd.READ_ID | pd.READ_LOST, **more)

    following = ["disabled"] + ["enable_on_exec"] * (not cfg.attach) + ["inherit"] * cfg.per_cpu
    config = packets.PT | packets.BRANCH | sum(getattr(cfg, term) * unit for term, unit in TERMS.items())
    trace = event(event_name(cfg), pmu, 0 if cfg.bts else config, following,
                  aux_watermark=0 if cfg.bts or cfg.snapshot else cfg.watermark)
    tracked = "exclude_guest mmap comm task mmap2 comm_exec ksymbol bpf_event".split()
    tracked += ["context_switch"] * (cfg.per_cpu and not cfg.privileged)
    switches = event("dummy:u", pd.SOFTWARE, pd.DUMMY, ["exclude_guest", "context_switch"], on_all_threads=True)
    return (trace, event("dummy:u", pd.SOFTWARE, pd.DUMMY, following + tracked),
            switches if cfg.per_cpu and cfg.privileged else None)


class Writer:
    def __init__(self, kernel, argv, guest_path, build_ids):
        self.kernel, self.cfg, self.clock = kernel, kernel.cfg, kernel.clock
        self.argv, self.guest_path, self.build_ids = argv, guest_path, build_ids
        self.pmu = kernel.rng.randrange(8, 13)
        self.trace, self.tracking, self.switches = make_events(self.cfg, self.pmu)
        self.file = pd.PerfFile([event for event in (self.trace, self.tracking, self.switches) if event])
        self.file.number_events(kernel.rng.randrange(20, 5000), len(kernel.buffers))
        self.inodes = {path: kernel.rng.randrange(10**5, 10**7) for path in sorted(kernel.flow.files)}
        self.windows = [[] for _ in kernel.buffers]  # the [begin, end) of AUX data written, by buffer

    def add_sideband(self, index, t, cpu, pid, tid, name, *args):
        """One kernel record; with no time, one that perf made up."""
        ns, event, misc = self.clock.ns(t or 0), self.tracking, 0
        if name == "comm":
            comm, is_exec = args
            kind, body, misc = pd.COMM, pack("II", pid, tid) + cstring(comm), pd.MISC_COMM_EXEC * is_exec
        elif name == "mmap":
            start, end, offset, path = args
            number = self.inodes.get(path)
            inode = (259, 2, number, number * 7919 % 2**32) if number else (0, 0, 0, 0)
            kind, misc = pd.MMAP2, pd.MISC_USER
            body = pd.mmap2_body(pid, tid, start, end - start, offset, self.guest_path(path), inode)
        elif name == "fork":
            kind, body = pd.FORK, pack("IIIIQ", args[0], pid, args[1], tid, ns)
        elif name == "exit":
            kind, body = pd.EXIT, pack("IIIIQ", pid, args[0], tid, args[0], ns)
        elif name == "aux":
            kind, body, event = pd.AUX, pack("QQQ", *args), self.trace
        elif name == "itrace_start":
            kind, body, event = pd.ITRACE_START, pack("II", pid, tid), self.trace
        else:
            is_out, preempted, *other = args
            kind, body, misc = pd.SWITCH, b"", pd.MISC_SWITCH_OUT * is_out | pd.MISC_PREEMPT * preempted
            if name == "switch_wide":
                kind, body, event = pd.SWITCH_CPU_WIDE, pack("II", *other), self.switches
        if t is None:
            self.file.add_synthesized(kind, body, misc)
        else:
            self.file.add(record(kind, body + event.trailer(pid, tid, ns, cpu, event.ids[index]), misc))

    def add_preamble(self):
        kernel, cfg, clock, out = self.kernel, self.cfg, self.clock, self.file
        out.add_time_conv(clock)
        out.add_id_index([(buffer.cpu, buffer.tid) for buffer in kernel.buffers])
        if cfg.bts:
            out.add_bts_info(self.pmu, clock, bool(cfg.snapshot))
        else:
            out.add_pt_info(self.pmu, clock, (3 if cfg.privileged else 2) if cfg.per_cpu else 0,
                            (clock.num, clock.den), bool(cfg.snapshot), cfg.per_cpu, clock.nonturbo)
        for event in out.events if cfg.pipe else ():
            out.add(record(pd.EVENT_UPDATE, pack("QQ", UPDATE_NAME, event.ids[0]) + cstring(event.name)))
        out.add_thread_map(sorted({buffer.tid for buffer in kernel.buffers}))
        if cfg.per_cpu:
            out.add(record(pd.CPU_MAP, pack("HBBHH", CPU_RANGE, 0, 0, 0, cfg.cpus - 1)))
        else:
            out.add_cpu_map([-1])
        for event in kernel.already_there:
            self.add_sideband(0, None, 0, *event)
        out.add(record(pd.FINISHED_INIT))

    def add_trace(self, index, t):
        """What is new in an AUX buffer at this time; of a snapshot, all that it still holds."""
        buffer, windows, snapshot = self.kernel.buffers[index], self.windows[index], self.cfg.snapshot
        n = bisect_right(buffer.heads, t, key=lambda head: head[0])
        old, head = windows[-1][1] if windows else 0, buffer.heads[n - 1][1] if n else 0
        if head == old:
            return
        if snapshot and head > snapshot:
            old = head - snapshot
        windows.append((old, head))
        self.file.add_auxtrace(buffer.tracer.data[old:head], old, self.clock.tsc(t + 500 * index), index,
                               buffer.tid, buffer.cpu)

    def add_rounds(self):
        """Each time perf wakes, it copies out every ring: side-band events first, then AUX data."""
        kernel = self.kernel
        rings = [sorted(buffer.events, key=lambda event: event[0]) for buffer in kernel.buffers]
        for t in sorted(kernel.wakeups) + [kernel.now + 200_000]:
            size_before = len(self.file.data)
            for index, events in enumerate(rings):
                due = bisect_right(events, t, key=lambda event: event[0])
                for event in events[:due]:
                    self.add_sideband(index, *event)
                del events[:due]
                self.add_trace(index, t)
            if len(self.file.data) > size_before:
                self.file.add(record(pd.FINISHED_ROUND))

    def add_features(self):
        cfg, out, n = self.cfg, self.file, self.cfg.cpus
        cpus, everything = [str(cpu) for cpu in range(n)], f"0-{n - 1}" if n > 1 else "0"
        out.features = pd.machine_features(
            "softpt", "6.1.0-28-amd64", "6.1.119", n,
            f"Intel(R) Core(TM) softpt CPU @ {self.clock.nonturbo / 10:.2f}GHz", "GenuineIntel,6,140,1", MEMORY_KB,
            command_line(cfg, self.argv, self.kernel.pid),
            {4: "cpu", 1: "software", 2: "tracepoint", 5: "breakpoint",
             self.pmu: "intel_bts" if cfg.bts else "intel_pt"})
        out.features |= {
            pd.F_CPU_TOPOLOGY: header_strings([everything]) + header_strings(cpus)
            + b"".join(pack("II", cpu, 0) for cpu in range(n)) + header_strings([everything]) + bytes(4 * n),
            pd.F_NUMA_TOPOLOGY: pack("IIQQ", 1, 0, MEMORY_KB, FREE_KB) + header_string(everything),
            pd.F_SAMPLE_TIME: bytes(16),
            pd.F_CPU_PMU_CAPS: pack("I", 3) + b"".join(
                map(header_string, ("branches", "32", "max_precise", "3", "pmu_name", "icelake")))}
        if cfg.pipe:
            return
        out.features[pd.F_CACHE] = pack("II", 1, n) + b"".join(
            pack("IIII", 1, 64, 64, 12) + b"".join(map(header_string, ("Data", "48K", cpu))) for cpu in cpus)
        for path, build_id in self.build_ids.items():
            if build_id:
                out.add_build_id(path, build_id, pd.MISC_USER)

    def contents(self):
        self.add_preamble()
        self.add_rounds()
        self.add_features()
        return self.file.piped_contents() if self.cfg.pipe else self.file.contents()
