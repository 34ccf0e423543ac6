"""Asks perf script what it makes of a case."""
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict, namedtuple
from contextlib import ExitStack, closing
from functools import cached_property

from tests.tools.runners.perf import ADDRESS_SPACE, find_perf, perf_command, perf_environment
from tests.tools.runners.process import Limited
from .verdict import NoWitness

SECONDS, SECONDS_PER_MB = 30, 10

NO_CODE = "Failed to get instruction"

ERROR = re.compile(rb" *instruction trace error .* tid (-?\d+) ip (\w+) code \d+: (.*)")
MAPPING = re.compile(rb"PERF_RECORD_MMAP2? -?\d+/-?\d+: \[(\w+)\((\w+)\) @ (\w+).*\]: \S+ (.*)")
SWITCH = re.compile(rb" *[^: ].* (-?\d+) +(\d+)\.(\d{9}): PERF_RECORD_SWITCH\w* (IN|OUT)")
SAMPLE = re.compile(rb" *(-?\d+) +(?:(\d+)\.(\d{9}): +)?(\S.*): +([0-9a-f]+) *$")

Branch = namedtuple("Branch", "kind source target line")
Error = namedtuple("Error", "ip message")
Mapping = namedtuple("Mapping", "start end offset path")


class Perf:
    def __init__(self, case, home):
        self.case, self.home = case, home

    def script(self, *options):
        """Yields the lines that perf prints."""
        if not find_perf():
            raise NoWitness("perf is not installed")
        case = self.case
        limit = SECONDS + SECONDS_PER_MB * (len(case.data) >> 20)
        with ExitStack() as stack:
            log, source = stack.enter_context(tempfile.TemporaryFile()), subprocess.DEVNULL
            if case.piped:  # perf reads such a file rightly only from a real pipe
                source = stack.enter_context(Limited(["cat", case.input], limit, None, cwd=case.folder,
                                                     stdout=subprocess.PIPE)).stdout
            process = stack.enter_context(Limited(
                perf_command("script", "--force", "-i", "-" if case.piped else case.input, *case.args, *options),
                limit, ADDRESS_SPACE, cwd=case.folder, env=perf_environment(self.home), stdin=source,
                stdout=subprocess.PIPE, stderr=log))
            yield from process.stdout
            if process.wait():
                log.seek(0)
                last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                reason = "time limit" if process.timed_out else last_words[:160]
                raise NoWitness(f"perf cannot read the file ({reason})")

    def records(self, *options):
        """The same without samples from the trace.  perf cannot skip a trace that is in a pipe or holds PEBS."""
        if not (self.case.piped and self.case.is_trace):
            try:
                return list(self.script("--no-itrace", *options))
            except NoWitness:
                if not self.case.is_trace:
                    raise
        return list(self.script("--itrace=e", *options))

    @cached_property
    def flow(self):
        """Each tid's branches and decoder errors, in order."""
        threads, known = defaultdict(list), {}
        for text in self.script("--itrace=be", "-F", "tid,flags,ip,addr"):
            if text not in known:
                words = text.split()
                if error := ERROR.match(text):
                    known[text] = int(error[1]), Error(int(error[2], 16), error[3].decode())
                elif len(words) >= 4 and words[-2] == b"=>":
                    source, target = words[-3], words[-1]
                    known[text] = int(words[0]), Branch(b" ".join(words[1:-3]).decode(), int(source, 16),
                                                        int(target, 16), b"%s %s\n" % (source, target))
                else:
                    continue
            tid, item = known[text]
            threads[tid].append(item)
        return dict(threads)

    @cached_property
    def errors(self):
        return [item for items in self.flow.values() for item in items if type(item) is Error]

    def user_lines(self, tid):
        """As in softpt's truth."""
        return [item.line for item in self.flow.get(tid, ())
                if type(item) is Branch and 0 < item.source < 1 << 63 and 0 < item.target < 1 << 63]

    def timed_branches(self, most):
        """Yields tid, time and the two addresses as text, for the first `most` branches."""
        with closing(self.script("--itrace=b", "--ns", "-F", "tid,time,ip,addr")) as lines:
            for _, text in zip(range(most), lines):
                words = text.split()
                if len(words) == 5 and words[3] == b"=>":
                    yield int(words[0]), int(words[1][:-1].replace(b".", b"")), words[2], words[4]

    @cached_property
    def samples(self):
        """For each recorded event, a multiset of (tid, time, ip)."""
        try:
            lines = self.records("--ns", "--hide-call-graph", "-F", "tid,time,event,ip")
        except NoWitness as reason:
            if "TIME attribute" not in str(reason):
                raise
            lines = self.records("--hide-call-graph", "-F", "tid,event,ip")
        events = defaultdict(Counter)
        for match in filter(None, map(SAMPLE.match, lines)):
            time = int(match[2] + match[3]) if match[2] else 0
            events[match[4].decode()][int(match[1]), time, int(match[5], 16)] += 1
        return dict(events)

    @cached_property
    def mappings(self):
        found = map(MAPPING.search, self.records("--show-mmap-events", "-F", "tid"))
        return [Mapping(int(m[1], 16), int(m[1], 16) + int(m[2], 16), int(m[3], 16), os.fsdecode(m[4]))
                for m in found if m]

    def switches(self):
        """The tid, the time and whether it is outgoing, of each switch record of a thread with a name."""
        found = map(SWITCH.match, self.records("--show-switch-events", "--ns", "-F", "comm,tid,time"))
        return [(int(m[1]), int(m[2] + m[3]), m[4] == b"OUT") for m in found if m]

    def ptwrites(self):
        threads = defaultdict(list)
        for text in self.script("--itrace=w", "-F", "tid,synth"):
            if match := re.match(rb" *(-?\d+) .*payload: (\w+)", text):
                threads[int(match[1])].append(int(match[2], 16))
        return dict(threads)
