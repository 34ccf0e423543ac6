"""Runs a program under a time limit and resource caps."""
import os
import resource
import shlex
import signal
import subprocess
import threading

GIB = 1 << 30


class Limited(subprocess.Popen):
    """A process in a group of its own, which is killed at the time limit or on leaving `with`."""

    def __init__(self, command, seconds, address_space, **options):
        def set_caps():
            for limit, size in ((resource.RLIMIT_AS, address_space), (resource.RLIMIT_FSIZE, 16 * GIB),
                                (resource.RLIMIT_CORE, 0)):
                hard = resource.getrlimit(limit)[1]
                if size is not None and (hard == resource.RLIM_INFINITY or size < hard):
                    resource.setrlimit(limit, (size, size))

        super().__init__(command, start_new_session=True, preexec_fn=set_caps, **options)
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
