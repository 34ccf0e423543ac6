"""The recordings that only pins need: no case has these things in code that is all our own."""

import shutil
import tempfile
from pathlib import Path

from tests.generators.formats import perfdata as pd
from tests.generators.shapes.recorder import FIRST, MAIN, Task
from tests.generators.softpt import cases as softpt
from tests.generators.softpt.config import Config
from tests.generators.softpt.make import build_capture
from tests.generators.softpt.recorder import GUEST_DIR, record
from tests.suites.e2e.test_ordinary_samples import (A, B, C, KERNEL_IP, S_CALLCHAIN, USER_CONTEXT, Sampler, raw,
                                                    tracing_data)
from tests.tools.runners.process import output_of


def write_relay(folder):
    """Interrupts are rare, so that the slowness is the program's own."""
    with tempfile.TemporaryDirectory(prefix="softpt-", dir="/tmp") as scratch:
        directory = Path(scratch).resolve()
        shutil.copy(Path(__file__).with_name("relay.c"), directory)
        output_of("gcc", "-O2", "-fno-ipa-sra", "-g", "-ffreestanding", "-fno-stack-protector", "-nostdlib", "-static",
                  f"-fdebug-prefix-map={directory}={GUEST_DIR}", "relay.c", "-o", "relay", cwd=directory)
        build_capture(directory / "capture")
        record(directory / "capture", directory, ["./relay"], softpt.Case("a slow request", "relay", stacks=False),
               Config(cyc=True, cpus=2, tick=200_000), "relay", 1, folder)


def write_profile(folder):
    """No trace, but samples of two events, with their call chains."""
    recorder = Sampler(folder)
    clock, faults = (recorder.add_event(name, pd.SOFTWARE, config, S_CALLCHAIN)
                     for name, config in (("cpu-clock", 0), ("faults", 2)))
    for event, chain, count in ((clock, [C, A, MAIN], 5), (clock, [C, B, MAIN], 3), (clock, [A, A, MAIN], 2),
                                (faults, [B, A, MAIN], 2), (faults, [A, B, MAIN], 1)):
        for _ in range(count):
            recorder.sample(event, chain[0], 1000, recorder.tick(), pd.words([len(chain) + 1, USER_CONTEXT, *chain]))
    recorder.finish()


def write_waking(folder):
    """Three threads take turns, and a tracepoint tells whom each wakes: one does so from an interrupt."""
    recorder, second, third = Sampler(folder), Task(1000, 1001), Task(1000, 1002)
    recorder.file.features[pd.F_TRACING_DATA] = tracing_data(b"sched", "sched_waking", [("pid_t pid", 4, 4, 1)])
    event = recorder.add_event("sched:sched_waking", 2, 5, pd.S_RAW)
    recorder.fork(FIRST, second)
    recorder.fork(FIRST, third)
    for task, woken, flags in (FIRST, second, 1), (second, FIRST, 1), (third, second, 9), (FIRST, third, 1):
        recorder.visit(task, [(A, [(B, [])])])
        recorder.sample(event, KERNEL_IP, 1, recorder.tick(), raw(pd.pack("HHI", 5, flags, woken.tid)), task)
    recorder.visit(second, [(C, [])])
    recorder.finish()


RECORDINGS = {"relay": write_relay, "profile": write_profile, "waking": write_waking}
