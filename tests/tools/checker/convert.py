"""Runs pt2db on a case, and holds it to the promises of the command line."""
import signal
import subprocess
import time

from tests.tools.runners.process import Limited
from tests.tools.runners.program import address_space, command_for, environment
from .verdict import Failure

SECONDS, SECONDS_PER_MB = 120, 20


def convert(program, case, scratch, options):
    """Returns the path of the database and the seconds taken."""
    output, log = scratch / "out" / "out.db", scratch / "log"
    output.parent.mkdir()
    before = case.input_digest()
    limit = SECONDS + SECONDS_PER_MB * (len(case.data) >> 20)
    began = time.monotonic()
    with open(log, "wb") as sink, Limited(
            command_for(program, *options, *case.args, case.input, output), limit, address_space(program),
            cwd=case.folder, env=environment(scratch / "home"),
            stdin=subprocess.DEVNULL, stdout=sink, stderr=sink) as process:
        status = process.wait()
    seconds = time.monotonic() - began

    if process.timed_out:
        raise Failure(f"still running after {limit} s")
    if status:
        how = f"exit status {status}" if status > 0 else f"killed by signal {-status} ({signal.strsignal(-status)})"
        last_words = log.read_text(errors="replace").strip().splitlines()[-2:]
        raise Failure(": ".join([how, " / ".join(last_words)[:300] or "no message"]))
    if case.input_digest() != before:
        raise Failure(f"{case.input} was changed")
    left = sorted(path.name for path in output.parent.iterdir())
    if left != [output.name]:
        raise Failure(f"exit status 0; expected only out.db in the output folder, got {left}")
    return output, seconds
