"""Writes a recording as its threads are told what to do, and counts what a database of it must hold."""

import json
import struct
from collections import namedtuple

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.formats.perfdata import Event, cstring, pack, record
from . import code
from .tracers import Bts, Pt

Task = namedtuple("Task", "pid tid")
CLOCK = namedtuple("Clock", "shift mult zero")(0, 1, 0)     # a tick is a nanosecond
PMU, STEP_NS, VISITS_OF_ROUND = 8, 2000, 4096
MAIN, FIRST = 0x400000, Task(1000, 1000)
# A whole SWITCH_CPU_WIDE record, as there are millions.
SWITCH = struct.Struct("<IHHIIIIQQQ")


class Recorder:
    """FIRST is running, with a program whose `main` is at MAIN.  There is a ring for each of `cpus` or of `tids`."""

    def __init__(self, folder, cpus=1, tids=(), bts=False, has_tsc=True):
        self.folder, self.time, self.visits = folder, 10**12, 0
        self.rings = [(-1, tid) for tid in tids] or [(cpu, FIRST.tid) for cpu in range(cpus)]
        self.tracers = [Bts() if bts else Pt(has_tsc) for _ in self.rings]
        self.running = {}
        self.calls, self.switches, self.tasks = 0, 0, set()

        fields = pd.S_IP | pd.S_TID | pd.S_TIME | pd.S_IDENTIFIER | pd.S_CPU * (not tids)
        user = ["exclude_kernel", "exclude_hv"]
        self.trace = Event("intel_bts//u" if bts else "intel_pt/mtc=0/u", PMU,
                           0 if bts else packets.PT | packets.BRANCH | packets.TSC * has_tsc, fields, user)
        self.tracking = Event("dummy:u", pd.SOFTWARE, pd.DUMMY, fields,
                              [*user, "mmap", "mmap2", "comm", "comm_exec", "task", *["context_switch"] * (not tids)])
        self.file = pd.PerfFile([self.trace, self.tracking])
        self.file.number_events(1, len(self.rings))
        self.file.features = pd.machine_features(
            "shapes", "6.1.0", "6.1", cpus, "Scripted CPU", "GenuineIntel,6,143,8", 16 << 20, ["perf", "record"],
            {1: "software", PMU: "intel_bts" if bts else "intel_pt"})
        if bts:
            self.file.add_bts_info(PMU, CLOCK)
        else:
            self.file.add_pt_info(PMU, CLOCK, 0 if tids else 3, (0, 0), per_cpu=not tids, nonturbo=10)
        self.log(FIRST, pd.COMM, pack("II", *FIRST) + cstring("shape"), pd.MISC_COMM_EXEC)
        self.map(FIRST, MAIN, code.PAGE, self.install("/bin/shape", code.library(1)))

    def install(self, path, contents):
        file = self.folder / "symfs" / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(contents)
        return path

    def tick(self):
        self.time += STEP_NS
        return self.time

    def log(self, task, kind, body, misc=0, ring=0, event=None):
        event = event or self.tracking
        self.file.add(record(kind, body + event.trailer(*task, self.tick(), ring, event.ids[ring]), misc))

    def map(self, task, start, size, path, offset=code.TEXT_OFFSET):
        self.log(task, pd.MMAP2, pd.mmap2_body(*task, start, size, offset, path, (0, 0, 0, 0)), pd.MISC_USER)

    def fork(self, parent, child):
        self.log(parent, pd.FORK, pack("IIIIQ", child.pid, parent.pid, child.tid, parent.tid, self.time + STEP_NS))

    def switch_to(self, task, ring):
        last, ident = self.running.get(ring), self.tracking.ids[ring]
        self.running[ring] = task
        if not last:
            self.log(task, pd.ITRACE_START, pack("II", *task), ring=ring, event=self.trace)
            return
        for misc, other, own in ((pd.MISC_SWITCH_OUT, task, last), (0, last, task)):
            self.file.add(SWITCH.pack(pd.SWITCH_CPU_WIDE, misc, SWITCH.size, *other, *own, self.tick(), ring, ident))
        self.switches += 2

    def visit(self, task, calls, ring=0):
        """The task runs until it has made the calls.  Each is an address, and the calls that are made from there."""
        if self.running.get(ring) != task:
            self.switch_to(task, ring)
        self.tasks.add(task)
        tracer = self.tracers[ring]
        tracer.resume(MAIN, self.tick())
        self.make_calls(tracer, MAIN, calls)
        tracer.pause(MAIN)
        self.visits += 1
        if self.visits % max(VISITS_OF_ROUND, len(self.rings)) == 0:
            self.drain()

    def descend(self, functions):
        """FIRST calls the first of them, and each calls the next.  Then all return.  A call takes a nanosecond."""
        if self.running.get(0) != FIRST:
            self.switch_to(FIRST, 0)
        self.tasks.add(FIRST)
        tracer, calls = self.tracers[0], list(zip([MAIN, *functions], functions))
        tracer.resume(MAIN, self.tick())
        for caller, callee in calls:
            tracer.call(caller, callee)
            self.time += 1
            tracer.sync_if_due(self.time, callee)
        for caller, callee in reversed(calls):
            tracer.return_to(caller, callee)
        tracer.pause(MAIN)
        self.calls += len(calls)

    def make_calls(self, tracer, caller, calls):
        for callee, inner in calls:
            tracer.call(caller, callee)
            if inner:
                self.make_calls(tracer, callee, inner)
            tracer.return_to(caller, callee)
            self.calls += 1

    def drain(self):
        for ring, (tracer, (cpu, tid)) in enumerate(zip(self.tracers, self.rings)):
            if data := pd.pad(tracer.data):
                self.log(self.running[ring], pd.AUX, pack("QQQ", tracer.saved, len(data), 0), 0, ring, self.trace)
                self.file.add_auxtrace(data, tracer.saved, self.tick(), ring, tid, cpu)
                tracer.saved += len(data)
                tracer.data.clear()
        self.file.add(record(pd.FINISHED_ROUND))

    def finish(self, **counts):
        """`counts` are those that only the shape knows."""
        self.drain()
        (self.folder / "perf.data").write_bytes(self.file.contents())
        (self.folder / "counts.json").write_text(json.dumps(dict(
            counts, branches=self.calls * code.BRANCHES_OF_CALL, calls=self.calls, threads=len(self.tasks),
            switch_records=self.switches, errors=0)))
