"""The control flow that capture/ recorded under ptrace, and the ground truth that follows from it alone."""
import hashlib
from array import array
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path

# How a block ends; keep in step with capture/capture.h.
PLAIN, JCC, JMP, CALL, RET, IJMP, ICALL, SYSCALL, PTWRITE, SIGNAL = range(10)


@dataclass
class Syscall:
    nr: int
    seq: int                 # position among all tasks' system calls
    after: int = 0           # it returned once all calls with a lower seq had been made
    blocked: bool = False
    effects: list = field(default_factory=list)


class Task:
    def __init__(self, blocks, rsp, parent=None, is_thread=False):
        self.blocks = blocks        # the block numbers it ran
        self.rsp = rsp              # the stack pointer on entry to each, if that was captured
        self.parent = parent
        self.status = 0             # as wait() gives it
        self.leader = parent.leader if is_thread else self
        self.syscalls = deque()
        self.ptwrites = deque()
        self.before = []            # effects of what it did before recording began
        self.at = 0                 # kernel.py's position: index into blocks ...
        self.offset = 0             # ... and instructions already run of that block


class Flow:
    """Block tables (kind, start, last, next, lengths) and the tasks."""

    def __init__(self, directory):
        directory = Path(directory)
        self.kind, self.start, self.last, self.next, self.lengths = [], [], [], [], []
        self.tasks, self.first_exec, self.files = [], [], set()
        self.loads_rsp = set()

        def new_task(*args):
            blocks = array("I", (directory / f"flow.{len(self.tasks)}").read_bytes())
            rsp = array("Q", (directory / f"rsp.{len(self.tasks)}").read_bytes())
            self.tasks.append(Task(blocks, rsp, *args))
            return self.tasks[-1]

        new_task()
        for line in (directory / "log").read_text().splitlines():
            tag, *f = line.split(" ")
            if tag == "B":
                self.kind.append(int(f[0]))
                for table, text in zip((self.start, self.last, self.next), f[1:]):
                    table.append(int(text, 16))
                self.lengths.append(bytes.fromhex(f[4][1:]))
                continue
            if tag == "L":
                self.loads_rsp.add(int(f[0]))
                continue
            task = self.tasks[int(f.pop(0))]
            effects = task.syscalls[-1].effects if task.syscalls else self.first_exec
            if tag == "S":
                task.syscalls.append(Syscall(int(f[0]), int(f[1])))
            elif tag == "R":
                task.syscalls[-1].after, task.syscalls[-1].blocked = int(f[0]), f[1] == "1"
            elif tag == "N":
                effects.append(("fork", new_task(task, f[1] == "1")))
            elif tag == "X":
                effects.append(("exec", int(f[0]), " ".join(f[1:])))
            elif tag == "C":
                effects.append(("comm", " ".join(f)))
            elif tag == "M":
                path = " ".join(f[3:])
                effects.append(("mmap", *(int(x, 16) for x in f[:3]), path))
                if path.startswith("/"):
                    self.files.add(path)
            elif tag == "W":
                task.ptwrites.append((int(f[0]), int(f[1], 16)))
            elif tag == "E":
                task.status = int(f[0])
                while self.kind[task.blocks[-1]] != SYSCALL:  # killed: count it as dying in its last system call
                    task.blocks.pop()

    def skip_start(self, rng):
        """Cut off everything up to a little after the last task was made; earlier effects go to task.before."""
        last = max((call.seq for task in self.tasks for call in task.syscalls
                    if any(effect[0] == "fork" for effect in call.effects)), default=0)
        self.tasks[0].before = list(self.first_exec)
        for task in self.tasks:
            ends = [0] + [at + 1 for at, block in enumerate(task.blocks) if self.kind[block] == SYSCALL]
            while task.syscalls[0].seq <= last:
                task.before += task.syscalls.popleft().effects
                del ends[0]
            task.blocks = task.blocks[rng.randrange(ends[0], ends[1]):]

    def ip(self, task):
        block = task.blocks[task.at]
        return self.start[block] + sum(self.lengths[block][:task.offset])

    def taken(self, block, following):
        kind = self.kind[block]
        return JMP <= kind <= ICALL or (kind == JCC and self.start[following] != self.next[block])

    def _pairs(self, task, ranges):
        for lo, hi in ranges:
            for at in range(lo, hi, 1 << 20):
                part = task.blocks[at:min(hi, at + (1 << 20)) + 1]
                yield list(zip(part, part[1:]))

    def _lines(self, pairs):
        text = {(a, b): b"%x %x\n" % (self.last[a], self.start[b]) if self.taken(a, b) else b""
                for a, b in set(pairs)}
        return b"".join(map(text.__getitem__, pairs))

    def branch_text(self, task, ranges=None):
        """The task's taken branches as "<from> <to>" lines."""
        return b"".join(map(self._lines, self._pairs(task, ranges or [(0, len(task.blocks))])))

    def truth(self, task, ranges=None):
        """Counts and digest of the whole task, or of the given [lo, hi) ranges of its blocks."""
        digest, kinds, branches = hashlib.sha256(), Counter(), 0
        for pairs in self._pairs(task, [(0, len(task.blocks))] if ranges is None else ranges):
            text = self._lines(pairs)
            digest.update(text)
            branches += text.count(b"\n")
        runs = Counter(task.blocks) if ranges is None else Counter(
            block for lo, hi in ranges for block in task.blocks[lo:hi])
        for block, n in runs.items():
            kinds[self.kind[block]] += n
        result = {"branches": branches, "calls": kinds[CALL] + kinds[ICALL], "returns": kinds[RET],
                  "sha256": digest.hexdigest()}
        if ranges is None:
            result.update(instructions=sum(len(self.lengths[b]) * n for b, n in runs.items()),
                          syscalls=kinds[SYSCALL], signals=kinds[SIGNAL])
        return result
