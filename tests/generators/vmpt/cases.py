"""The cases. In a script, `record` is `perf record`."""
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from tests.tools.runners.process import run
from .machine import Machine
from .rootfs import SOURCES, Root, find_program

PIPELINE = "dash -c 'ls -l /usr/bin | sort | wc; sleep 0.01; cat /proc/self/stat'"
WHOLE_MACHINE = "record --kcore -a -e intel_pt/cyc/ --"
PATCHING = f"""\
mkfifo /tmp/start
filter /tmp/start &
sleep 0.1
{WHOLE_MACHINE} dash -c 'echo 1 > /proc/sys/kernel/sched_schedstats; : > /tmp/start
    dd if=/dev/vda of=/dev/null count=1 status=none; sleep 0.005; echo 0 > /proc/sys/kernel/sched_schedstats'"""
FLIPPING = f"""\
{WHOLE_MACHINE} dash -c 'taskset 2 dash -c "for i in 1 2 3; do dd if=/dev/zero bs=1 count=300 status=none | wc; done" &
    taskset 1 dash -c "sleep 0.01; for on in 1 0 1 0; do echo \\$on > /proc/sys/kernel/sched_schedstats; done"; wait'"""
PROBES = f"""\
t=/sys/kernel/tracing
mount -t tracefs tracefs $t
echo 'p:hit vfs_read+5' > $t/kprobe_events
echo do_sys_openat2 > $t/set_ftrace_filter
{WHOLE_MACHINE} dash -c "echo 1 > $t/events/kprobes/hit/enable; cat /init > /dev/null; echo function > $t/current_tracer
    sleep 0.03; cat /init > /dev/null; echo 0 > $t/events/kprobes/hit/enable; echo nop > $t/current_tracer\" """

# What perf records beside the trace, for the queries that join the two.
EVENTS = "-e sched:sched_waking -e raw_syscalls:sys_enter -e cpu-clock/period=200000/ -m 2048,128 -- relay"
TRACEFS = "mount -t tracefs tracefs /sys/kernel/tracing\n"


def add_shell(root: Root) -> None:
    for name in ("dash", "ls", "sort", "wc", "sleep", "cat"):
        root.add_program(find_program(name))


def add_patchers(root: Root) -> None:
    add_shell(root)
    root.add_module("dummy")
    root.compile("workloads/filter.c", "/usr/bin/filter")


def add_relay(root: Root) -> None:
    root.compile("workloads/relay.c", "/usr/bin/relay", "-pthread")


def add_crash(root: Root) -> None:
    root.compile("workloads/crash.c", "/usr/bin/crash")


def add_server(root: Root) -> None:
    root.compile("workloads/server.c", "/usr/bin/server")


def has_whole_node() -> bool:
    """Debian's node is a library and many further files, which the guest would lack."""
    node = shutil.which("node")
    return node is not None and "libnode" not in run(["ldd", node]).stdout


def add_node(root: Root) -> None:
    root.add_program(find_program("node"))
    for script in SOURCES.glob("workloads/*.js"):
        root.add(script, script.name)


def add_go(root: Root) -> None:
    subprocess.run([find_program("go"), "build", "-trimpath", "-o", root.path("/usr/bin/goroutines"),
                    SOURCES / "workloads/goroutines.go"], check=True,
                   env=os.environ | {"CGO_ENABLED": "0", "GOPROXY": "off"})


@dataclass(frozen=True)
class Case:
    about: str
    script: str
    install: Callable[[Root], None] = add_shell
    machine: Machine = Machine(shift=1)
    snapshot_bytes: int = 0
    has_one_stack: bool = True      # in each thread's user space; otherwise the truth has no callers
    has_all_code: bool = True       # otherwise holes are right, and only false branches are wrong
    uses_vmlinux: bool = False
    runs_pt2db: bool = False        # in the guest, where it packs the files that the case is then converted with

    @property
    def is_per_task(self) -> bool:
        """Whether the trace stops at context switches, in the middle of a stack that the truth must follow."""
        return " -a " not in self.script


def crash(how: str, about: str) -> Case:
    return Case(f"the last moments of a program that {about}",
                f"record -e intel_pt/cyc/u --snapshot=e -- crash {how}", add_crash, snapshot_bytes=128 << 10)


def node(about: str, arguments: str) -> Case:
    return Case(about, "mkfifo /tmp/control /tmp/answers\nrecord -e intel_pt//u -D -1 "
                f"--control fifo:/tmp/control,/tmp/answers -- node --perf-prof {arguments}", add_node, Machine())


CASES = {
    "linux-syscalls": Case("a shell pipeline, on the whole machine", f"{WHOLE_MACHINE} {PIPELINE}"),
    "linux-smp": Case("the same on two CPUs, with the mitigations of newer processors, and no CYC",
                      f"record --kcore -a -e intel_pt// -- {PIPELINE}",
                      machine=Machine(2, "Cascadelake-Server", "spectre_bhi=on indirect_target_selection=force", 1)),
    "linux-task": Case("the same, tracing only its own tasks", f"record --kcore -e intel_pt/cyc/ -- {PIPELINE}"),
    "linux-vmlinux": Case("the same on the whole machine, without --kcore",
                          f"record -a -e intel_pt// -- {PIPELINE}\ncat /proc/kallsyms > kallsyms",
                          has_all_code=False, uses_vmlinux=True),
    "linux-live": Case("the same, but pt2db takes the code from /proc/kcore, once perf's own patches are undone",
                       f"record -a -e intel_pt/cyc/ -- {PIPELINE}\nsleep 2\npt2db pack perf.data packed",
                       runs_pt2db=True),
    "linux-no-kernel": Case("threads take turns, with no kernel image and no mitigations",
                            "record -a -e intel_pt// -- relay", add_relay, Machine(1, boot_options="mitigations=off"),
                            has_all_code=False),
    "linux-events": Case("the same threads, with tracepoints and a timer's samples",
                         f"{TRACEFS}record --kcore -e intel_pt/cyc/ {EVENTS}", add_relay),
    "linux-events-user": Case("the same, tracing only user space", f"{TRACEFS}record -e intel_pt/cyc/u {EVENTS}",
                              add_relay),
    "linux-patching": Case("a static key flips; a module and a BPF program from before the recording run",
                           PATCHING, add_patchers),
    "linux-patching-smp": Case("a static key flips on one CPU while the other runs the code", FLIPPING,
                               machine=Machine(2, shift=1)),
    "linux-probes": Case("a kprobe and the function tracer are turned on, hit and turned off", PROBES),
    "linux-late-code": Case("a module and a BPF program are loaded after perf has copied the kernel",
                            f'{WHOLE_MACHINE} dash -c "insmod $(find /lib/modules -name dummy.ko); filter"',
                            add_patchers, has_all_code=False),
    "linux-node": node("node compiles and optimises a loop, with a jitdump", "/hot.js"),
    "linux-node-reuse": node("node frees code and puts other code in its place",
                             "--expose-gc --always-sparkplug --no-compilation-cache /reuse.js"),
    "linux-go": Case("goroutines, channels, stack growth, panics and preemption by signal",
                     "record -e intel_pt/cyc/u -- goroutines", add_go, Machine(shift=4), has_one_stack=False),
    "linux-crash": crash("read", "reads through a bad pointer"),
    "linux-crash-call": crash("call", "calls a null pointer"),
    "linux-crash-abort": crash("abort", "aborts"),
    "linux-slow-request": Case("a server asks perf for a snapshot when a request was slow",
                               "mkfifo /tmp/control /tmp/ack\n"
                               "record -e intel_pt/cyc/u -S --control fifo:/tmp/control,/tmp/ack -- server\n"
                               "cp /tmp/answer .", add_server, snapshot_bytes=128 << 10),
}
QUICK = "linux-task"    # the one that `make test-full` runs
