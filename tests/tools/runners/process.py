"""Runs a program under a time limit and resource caps."""
import contextlib
import os
import resource
import shlex
import signal
import subprocess
import threading

GIB = 1 << 30
CAPPING = threading.Lock()


def own_address_space():
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[0]) * resource.getpagesize()


@contextlib.contextmanager
def capped(sizes):
    """Lowers our own limits for a child to inherit.  To set them in the child would take a fork() of this large process
    for each, where Python can otherwise use vfork()."""
    with CAPPING:
        earlier = {limit: resource.getrlimit(limit) for limit, size in sizes.items() if size is not None}
        try:
            for limit, (soft, hard) in earlier.items():
                if soft == resource.RLIM_INFINITY or sizes[limit] < soft:
                    resource.setrlimit(limit, (sizes[limit], hard))
            yield
        finally:
            for limit, both in earlier.items():
                resource.setrlimit(limit, both)


class Limited(subprocess.Popen):
    """A process in a group of its own, which is killed at the time limit or on leaving `with`."""

    def __init__(self, command, seconds, address_space, **options):
        if address_space is not None and address_space < own_address_space() + GIB:   # we could not live under it
            limits, address_space = (address_space, address_space), None
            options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_AS, limits)
        with capped({resource.RLIMIT_AS: address_space, resource.RLIMIT_FSIZE: 16 * GIB, resource.RLIMIT_CORE: 0}):
            super().__init__(command, start_new_session=True, **options)
        self.timed_out = False
        self.timer = threading.Timer(seconds, self.expire)
        self.timer.daemon = True
        self.timer.start()

    def expire(self):
        self.timed_out = True
        self.kill_group()

    def kill_group(self):
        if self.returncode is None:
            try:
                os.killpg(self.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def __exit__(self, *exception):
        self.timer.cancel()
        self.timer.join()
        self.kill_group()
        return super().__exit__(*exception)


def run(command, seconds=120, address_space=None, input=None, **options):
    """As subprocess.run with the output captured as text.  `input` is bytes, and arrives through a pipe."""
    options = {"stdin": subprocess.DEVNULL if input is None else subprocess.PIPE, **options}
    with Limited(command, seconds, address_space, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                 **options) as process:
        streams = process.communicate(input)
    if process.timed_out:
        raise subprocess.TimeoutExpired(command, seconds)
    return subprocess.CompletedProcess(command, process.returncode, *(s.decode(errors="replace") for s in streams))


def output_of(*command, **options):
    """What a tool prints.  Its failure is an error, with its own words."""
    result = run(command, **options)
    if result.returncode:
        raise RuntimeError(f"{shlex.join(map(str, command))}: exit status {result.returncode}\n"
                           f"{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return result.stdout
