"""Conversions that meet a fault at a chosen moment, through faults.c, and what each must leave behind."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.tools.runners.process import Limited, output_of, run
from tests.tools.runners.program import environment
from .support import grouped

EARLIER = b"an earlier database"
OUTPUT = object()   # in a command, the file that it writes
NO_MEMORY = "pt2db: (.*: )?out of memory\n"
NO_SPACE = "pt2db: .*output.*: No space left on device\n"


class Trial:
    """Converts a case to out.db, in a folder where an earlier out.db is all there is.

    `command` takes the place of the conversion's words; it may write the same file, or print.
    """

    def __init__(self, pt2db, case, *args, jobs=1, unnamed_files=True, command=()):
        self.case, self.folder, self.log = case, pt2db.scratch / "output", pt2db.scratch / "calls.log"
        self.output, shim = self.folder / "out.db", pt2db.scratch / "faults.so"
        self.folder.mkdir()
        output_of("cc", "-O1", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim, Path(__file__).with_suffix(".c"))
        words = command or ["-q", "-f", f"-j{jobs}", *case.args, *args, OUTPUT]
        self.command = [pt2db.path, *(self.output if word is OUTPUT else word for word in words)]
        self.environment = {**environment(pt2db.home), "LD_PRELOAD": str(shim),
                            **({} if unnamed_files else {"FAULT_NO_TMPFILE": "1"})}
        result = self.run()
        assert result.returncode == 0, result.stderr
        self.whole, self.printed = self.output.read_bytes(), result.stdout

    def options(self, **fault):
        self.output.write_bytes(EARLIER)
        return {"cwd": self.case.folder,
                "env": {**self.environment, **{f"FAULT_{name.upper()}": str(value) for name, value in fault.items()}}}

    def run(self, **fault):
        return run(self.command, input=self.case.data if "-" in self.command else None, **self.options(**fault))

    def callers(self, kind):
        """For each call of the kind, a name for the place that it comes from."""
        assert self.run(kind=kind, log=self.log).returncode == 0
        return self.log.read_text().split()

    def calls(self, kind):
        return range(1, len(self.callers(kind)) + 1)

    def calls_from_each_place(self, kind, most=1):
        """The first few from each."""
        places = grouped(enumerate(self.callers(kind), 1), lambda call: call[1], lambda call: call[0])
        return sorted(number for numbers in places.values() for number in numbers[:most])

    @contextmanager
    def paused(self, kind, at):
        """Gives the process, which stands before that call until finish()."""
        with Limited(self.command, 120, None, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                     stderr=subprocess.PIPE, **self.options(kind=kind, at=at, signal=int(signal.SIGSTOP))) as process:
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
            yield process

    def complaint(self, result, status=1, message="pt2db: .*\n"):
        """What is wrong with how a run ended, if anything: it must write all, or else say why it wrote nothing."""
        left = sorted(path.name for path in self.folder.iterdir())
        if left != ["out.db"]:
            return f"left {left}"
        if result.returncode == 0:
            is_same = (self.output.read_bytes(), result.stdout) == (self.whole, self.printed)
            return None if is_same else "wrote something else"
        if result.returncode != status or not re.fullmatch(message, result.stderr):
            return f"status {result.returncode}: {result.stderr!r}"
        return None if self.output.read_bytes() == EARLIER else "touched the earlier database"

    def fail_each(self, kind, calls, message):
        complaints, failures = {}, 0
        for at in calls:
            result = self.run(kind=kind, at=at)
            failures += result.returncode != 0
            if complaint := self.complaint(result, message=message):
                complaints[at] = complaint
        assert not complaints, complaints
        assert failures > len(calls) // 4, "the faults did not happen"


def finish(process):
    process.send_signal(signal.SIGCONT)
    streams = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, *streams)


def spread(calls, count):
    """About so many of them, with the first and the last."""
    return sorted({*calls[::max(len(calls) // count, 1)], calls[-1]})
