"""Has perf decode a case and compares the result with the walk, which shows that the truth is true.

A control leaves out the hard part of a case, and must then go wrong: else the case would test nothing.
"""

import difflib
import re
import shutil
from collections import Counter, defaultdict, namedtuple

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.tools.runners.perf import run_perf
from tests.tools.runners.process import output_of
from .truth import MAX_LAG_NS, MAX_LEAD_NS
from .walker import NOWHERE

KINDS = {"tr strt": "begin", "hw int": "interrupt", "tx abrt": "abort", "bcyh": "vmexit"}
SAMPLE = re.compile(r"(?:VM: *(\d+) VCPU:(\d+))?.*? (-?\d+)/(-?\d+) +(?:\[(-?\d+)\] +)?"
                    r"(?:(\d+)\.(\d{9}): +)?([\w-]+)\S*: (.*)")
BRANCH = re.compile(r"(.*?) +([0-9a-f]+) (\S+) \(.*?\) => +([0-9a-f]+) (\S+) \(.*\)")
EVENT = re.compile(r"(.*)([ 0-9a-f]{16}) ([ 0-9a-f]{16}) \S+ \(\S+\)(.*)")

Row = namedtuple("Row", "pid tid source target kind in_tx source_name target_name")
Sample = namedtuple("Sample", "guest pid tid cpu time event rest")


def parse(text):
    """Returns the samples and the error lines of `perf script`."""
    samples, errors = [], []
    for line in text.splitlines():
        if "instruction trace error" in line:
            errors.append(line.strip())
        elif match := SAMPLE.fullmatch(line):
            machine, vcpu, pid, tid, cpu, seconds, ns, event, rest = match.groups()
            samples.append(Sample(machine and (int(machine), int(vcpu)), int(pid), int(tid),
                                  cpu and int(cpu), seconds and int(seconds + ns), event, rest))
    return samples, errors


def decoded_row(sample):
    flags, source, source_name, target, target_name = BRANCH.match(sample.rest).groups()
    kind, _, extra = (part.strip() for part in flags.partition("("))
    if kind.startswith("tr end"):
        kind = "end+" + (kind[6:].strip() or "async")
    names = ("-" if name == "[unknown]" else name for name in (source_name, target_name))
    return Row(sample.pid, sample.tid, int(source, 16), int(target, 16), KINDS.get(kind, kind),
               "x" in extra, *names)


def halves(branch):
    """perf cuts a branch between host and guest in two."""
    if branch.kind in ("vmentry", "vmexit"):
        return [(branch.source, NOWHERE), (NOWHERE, branch.target)]
    return [(branch.source, branch.target)]


def true_rows(branch):
    rows = []
    for source, target in halves(branch):
        guest_tid = (source.guest or target.guest) and branch.guest_tid
        rows.append(Row(guest_tid or branch.pid, guest_tid or branch.tid, source.address,
                        target.address, branch.kind, branch.in_tx, source.name, target.name))
    return rows


def differences(wanted, got):
    """Rows missing, changed or added, over all streams; and the first of them."""
    count, first = 0, ""
    for key in sorted(wanted.keys() | got.keys()):
        a, b = wanted[key], got[key]
        if len(a) == len(b):
            spans = [(n, n + 1, n, n + 1) for n in range(len(a)) if a[n] != b[n]]
        else:
            spans = [span for tag, *span in difflib.SequenceMatcher(None, a, b, False).get_opcodes()
                     if tag != "equal"]
        for a0, a1, b0, b1 in spans:
            count += max(a1 - a0, b1 - b0)
            first = first or f"; first in stream {key} at {a0}: {a[a0:a0 + 1]} != {b[b0:b0 + 1]}"
    return count, first


class Referee:
    def __init__(self, system, folder):
        self.system, self.folder, self.scratch = system, folder, system.scratch
        self.failures, self.samples = [], []

    def report(self, failure, unless):
        if not unless:
            self.failures.append(failure)

    def script(self, data, itrace=None, perf_args=None, may_fail=False):
        result = run_perf("script", "-i", data, *(perf_args or self.system.perf_args),
                          f"--itrace={itrace or self.system.itrace}", "--ns",
                          "-F", "+pid,+flags,+addr,-period" + self.system.extra_fields,
                          cwd=self.folder, home=self.scratch)
        self.report(f"perf script exits with {result.returncode} on {data}: {result.stderr}",
                    unless=may_fail or not result.returncode)
        return parse(result.stdout)

    def streams(self, samples, view=lambda row: row, key="cpu"):
        wanted, got = defaultdict(list), defaultdict(list)
        for branch in self.system.branches:
            wanted[getattr(branch, key)] += map(view, true_rows(branch))
        for sample in samples:
            if sample.event == "branches":
                got[getattr(sample, key)].append(view(decoded_row(sample)))
        return wanted, got

    # -- checks --

    def compare_branches(self, data="perf.data"):
        self.samples, errors = self.script(data)
        self.report(f"{len(errors)} decoder errors in {data}" + "".join(f"; {e}" for e in errors[:1]),
                    unless=not errors)
        count, first = differences(*self.streams(self.samples))
        self.report(f"{count} of {len(self.system.branches)} branches differ in order, pid, tid, "
                    f"cpu, address, symbol, kind or in_tx{first}", unless=not count)
        if count:
            return
        decoded = defaultdict(list)
        for sample in reversed(self.samples):
            if sample.event == "branches":
                decoded[sample.cpu].append(sample.time)
        lags = [(self.system.clock.ns(b.tsc) - decoded[b.cpu].pop(), b.direct)
                for b in self.system.branches for _ in true_rows(b)]
        least, most = min(lags)[0], max(lag for lag, direct in lags if not direct)
        self.report(f"true time minus perf's time lies in {least}..{most} ns (up to {max(lags)[0]} "
                    "for direct branches, which write no packet)",
                    unless=-MAX_LEAD_NS <= least and most <= MAX_LAG_NS)

    def compare_happenings(self, known_wrong=()):
        wanted, got = (defaultdict(lambda: defaultdict(list)) for _ in range(2))
        for h in self.system.happenings:
            exact = h.values.get("exact", h.event in ("mwait", "transactions") or "ax" in h.values)
            wanted[h.event][h.cpu].append((h.tid, h.ip if exact else None, *h.values.values()))
        for sample in self.samples:
            if sample.event in wanted:
                got[sample.event][sample.cpu].append(self.decoded_happening(sample))
        for event in sorted(wanted.keys() - set(known_wrong)):
            count, first = differences(wanted[event], got[event])
            self.report(f"{count} {event} events differ{first}", unless=not count)

    @staticmethod
    def decoded_happening(sample):
        text, address, ip, tail = EVENT.match(sample.rest).groups()
        values = [int(n, 0) for n in re.findall(r"(?::|->) *(0x[0-9a-f]+|\d+)", text)]
        exact = "IP: 1" in text or sample.event == "mwait"
        if sample.event == "transactions":
            state = "abort" if "abrt" in text else "begin" if "x" in text else "commit"
            exact, values = True, [state]
        elif sample.event == "evt":
            values.insert(0, re.search(r"cfe: (\w+)", text)[1])
        elif "AX:" in tail:
            exact, values = True, [int(address, 16), int(re.search(r"AX:(\w+)", tail)[1], 16)]
        return (sample.tid, int(ip, 16) if exact else None, *values)

    def compare_bts(self):
        self.samples, errors = self.script("perf.data")
        notes = Counter(b.note for b in self.system.branches)
        wanted, got = defaultdict(list), defaultdict(list)
        for branch in self.system.branches:
            if branch.note != "last-in-buffer":
                wanted[branch.tid].append(branch)
        for sample in self.samples:
            got[sample.tid].append(decoded_row(sample))

        count, first = differences(
            *(defaultdict(list, {tid: [(r.pid, r.source, r.target) for r in map(view, rows)]
                                 for tid, rows in table.items()})
              for table, view in ((wanted, lambda b: true_rows(b)[0]), (got, lambda r: r))))
        dropped = notes["last-in-buffer"]
        self.report(f"{count} of {len(self.system.branches)} branches differ in order, pid, tid or "
                    f"address, apart from the {dropped} noted last-in-buffer, which perf drops{first}",
                    unless=not count)
        wrong = Counter(branch.note for tid in wanted for branch, row in zip(wanted[tid], got[tid])
                        if branch.kind != row.kind)
        self.report(f"perf has the kind wrong on rows without a note: {dict(wrong)}", unless="-" not in wrong)
        expected = {"Failed to get instruction": notes["source-in-missing-dso"],
                    "Lost trace data": len(self.system.lost)}
        found = dict(Counter(error.rsplit(": ", 1)[1] for error in errors))
        self.report(f"errors are {found}; intended {expected}", unless=found == expected)

    def check_correlation(self):
        copy = "perf.data.correlated"
        log = self.system.inject(self.folder, "-i", "perf.data", "--vm-time-correlation=dry-run")
        found = {int(vmcs, 16): int(offset, 16) % (1 << 56)
                 for vmcs, offset in re.findall(r"VMCS: (\w+) +TSC Offset (\w+)", log)}
        self.report(f"the dry run does not find the true TSC offsets (modulo 2^56): {log}",
                    unless=found == {vcpu.address >> 12: vcpu.tsc_offset % (1 << 56) for vcpu in self.system.vcpus})
        before, after = ((self.folder / name).read_bytes() for name in ("perf.data", copy))
        for ring in self.system.rec.rings:
            for vcpu, tsc, _ in ring.tracer.guest_tscs:
                before = before.replace(packets.tsc(tsc + vcpu.tsc_offset), packets.tsc(tsc))
        self.report("correlation did not rewrite exactly the guest TSC packets, to the true host values",
                    unless=before == after)

    def compare_guest_sideband(self, data):
        self.samples, errors = self.script(data)
        count, first = differences(*self.streams(self.samples, lambda row: row[2:]))
        self.report(f"{len(errors)} decoder errors in {data}; {count} of {len(self.system.branches)} "
                    f"branches differ, pid and tid aside{first}", unless=not errors and not count)
        if count:
            return
        decoded, wrong = defaultdict(list), Counter()
        for sample in reversed(self.samples):
            decoded[sample.cpu].append(sample)
        for branch in self.system.branches:
            for (source, target), row in zip(halves(branch), true_rows(branch)):
                vcpu, sample = source.guest or target.guest, decoded[branch.cpu].pop()
                if sample.guest != ((vcpu.machine, vcpu.number) if vcpu else None):
                    wrong["-"] += 1
                elif (sample.pid, sample.tid) != row[:2]:
                    wrong[branch.note] += 1
        self.report(f"machine or vcpu differ, or pid or tid on rows without a note: {dict(wrong)}",
                    unless="-" not in wrong)

    def compare_timeless(self):
        samples, errors = self.script("perf.data", itrace="beZ")
        count, first = differences(*self.streams(samples, lambda row: row[2:]))
        self.report(f"--itrace=Z: {len(errors)} errors; {count} branches differ, pid and tid aside{first}",
                    unless=not errors and not count)

    # -- controls --

    def switch_controls(self):
        switches = [s for s in self.system.switches if s.in_at and s.traced]
        for title, moment in (("outgoing record", "out_at"), ("incoming record", "in_at")):
            spans = [(s.cpu, *sorted((s.at, getattr(s, moment)))) for s in switches]
            self.report(f"control: switching thread at the time of the {title} does no harm", unless=any(
                   b.cpu == cpu and start < b.tsc <= end for cpu, start, end in spans for b in self.system.branches))
        copy = self.scratch / "control"
        shutil.copytree(self.folder, copy)
        kallsyms = copy / "perf.data/kcore_dir/kallsyms"
        if kallsyms.exists():
            kallsyms.write_text(kallsyms.read_text().replace(" __switch_to\n", " __switch_t0\n"))
        else:
            output_of("objcopy", "--redefine-sym", "__switch_to=__switch_t0", copy / "symfs/vmlinux")
        samples, _ = self.script(copy / "perf.data", perf_args=["--symfs", copy / "symfs"], may_fail=True)
        count, _ = differences(*self.streams(samples, lambda row: row[:5]))
        self.report("control: renaming __switch_to does no harm", unless=count)

    def control_without_records(self, name, kind):
        """Turns the records into THROTTLE records, which decoding ignores."""
        data = bytearray((self.folder / "perf.data").read_bytes())
        for record in pd.records(data):
            if record.kind == kind:
                data[record.start:record.start + 4] = pd.pack("I", pd.THROTTLE)
        (self.scratch / "control.data").write_bytes(data)
        samples, _ = self.script(self.scratch / "control.data", may_fail=True)
        count, _ = differences(*self.streams(samples))
        self.report(f"control: leaving out the {name} records does no harm", unless=count)
