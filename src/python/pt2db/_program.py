"""Runs the program pt2db as a child: its rows, its remarks, its progress bar and its errors."""

import contextlib
import ctypes
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from ._errors import PREFIX, Error, HolesError, ProgramNotFound, UsageError, log_remark
from ._words import PathLike, full_path

ERRORS = {2: UsageError, 3: HolesError}   # by exit status
PR_SET_PDEATHSIG = 1
SECONDS_TO_STOP = 5
# Standard error is a series of lines, and of bars that end with "erase to the end of the line".
PIECE = re.compile(rb"\r([^\r\n]*?)\033\[K|([^\n]*)\n")


def find(program: PathLike) -> str:
    name = os.path.expanduser(program)
    found = shutil.which(name)
    if not found:
        raise ProgramNotFound(f"the program {name} {'cannot be run' if os.sep in name else 'is not on PATH'}; this "
                              "package needs it, so install it (`make install`), or give its path as program=")
    return str(full_path(found))


class Bar:
    """Draws with a carriage return and spaces, which notebooks understand as well as terminals."""

    def __init__(self) -> None:
        self.shown = ""

    def draw(self, text: str) -> None:
        if text or self.shown:
            print("\r" + text.ljust(len(self.shown)), end="" if text else "\r", file=sys.stderr, flush=True)
        self.shown = text

    def finish(self) -> None:
        """A notebook would keep an empty box where a bar was erased."""
        if self.shown:
            self.draw(self.shown.partition("]")[0].replace("-", "#") + "] 100%")
            print(file=sys.stderr, flush=True)


def is_watched() -> bool:
    """Whether a person is there to see a progress bar."""
    return "ipykernel" in sys.modules or sys.stderr is not None and sys.stderr.isatty()


def _pieces(stream: IO[bytes]) -> Iterator[tuple[str, str]]:
    """Each bar and each line, as soon as it is whole.  One of the two is empty."""
    unread = b""
    while more := os.read(stream.fileno(), 1 << 16):
        unread += more
        while piece := PIECE.match(unread):
            bar, line = (part.decode(errors="replace") for part in piece.groups(b""))
            unread = unread[piece.end():]
            yield bar, line


class Listener:
    """Follows standard error.  The last line may turn out to be the error, so each is logged when more follows."""

    def __init__(self, logs: bool) -> None:
        self.logs, self.bar, self.last_line, self.logged = logs, Bar(), "", 0
        self.remarks: list[str] = []

    def log_remarks(self, count: int) -> None:
        for remark in self.remarks[self.logged:count] if self.logs else []:
            self.bar.draw("")
            log_remark(remark)
        self.logged = max(self.logged, count)

    def follow(self, stream: IO[bytes]) -> None:
        for bar, line in _pieces(stream):
            if bar:
                self.log_remarks(len(self.remarks))
                self.bar.draw(bar)
            elif line:
                self.last_line = line.removeprefix(PREFIX)
                if line.startswith(PREFIX):   # the summary of a conversion has none
                    self.remarks.append(self.last_line)
                self.log_remarks(len(self.remarks) - (not self.last_line.startswith("warning:")))


def _start(command: Sequence[str], output: IO[bytes], dies_with_us: bool,
           folder: str | None) -> "subprocess.Popen[bytes]":
    # This costs a fork() of a notebook's whole memory map, so short runs do without.
    tie = functools.partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGTERM)) if dies_with_us else None
    try:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE,
                                preexec_fn=tie, cwd=folder)
    except OSError as error:
        raise Error(f"{command[0]}: {error.strerror}") from None
    except ValueError as error:   # a NUL, or text that cannot be encoded
        raise UsageError(f"an argument cannot be passed to the program: {error}") from None


def _stop(child: "subprocess.Popen[bytes]") -> None:
    """On SIGTERM the program removes what it has written."""
    child.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(SECONDS_TO_STOP)
    child.kill()
    child.wait()


@dataclass
class Result:
    output: bytes
    remarks: list[str]


def run(program: str, words: Sequence[str], *, logs: bool = True, dies_with_us: bool = False,
        folder: str | None = None) -> Result:
    """The child has ended when this returns or raises, also after an interrupt."""
    listener = Listener(logs)
    with tempfile.TemporaryFile() as output, _start([program, *words], output, dies_with_us, folder) as child:
        assert child.stderr
        try:
            listener.follow(child.stderr)
            status = child.wait()
        except BaseException:
            _stop(child)
            listener.bar.draw("")
            raise
        if status:
            listener.log_remarks(len(listener.remarks) - 1)
            listener.bar.draw("")
            if status < 0:
                raise Error(f"{program} was ended by a signal: {signal.strsignal(-status)}")
            error = ERRORS.get(status, Error)(listener.last_line or f"{program} ended with status {status}")
            error.status = status
            raise error
        listener.bar.finish()
        listener.log_remarks(len(listener.remarks))
        output.seek(0)
        return Result(output.read(), listener.remarks)
