"""What a pin holds: which cases, which questions of each, and which command lines."""

from collections import namedtuple
from datetime import datetime, timezone

from .pin import DATABASE

# `recording` is a case, or one of recordings.py.  `asked` names the queries and exports to put to it, as each question
# costs every later test run a process.  The questions are about `function` and its slowest call, and about the span
# around that call between the two `ends`.  `zoom` tells how to zoom on the survey that the `options` make.
Sample = namedtuple("Sample", "recording options asked function ends zoom", defaults=(None, None, None))
EVERYTHING = None
SLOW_REQUEST = {"function": "handle", "ends": ("parse", "reply")}
SURVEYING = "--survey=2us --function parse --function reply --inlines=rehash"

# A database holds the bytes of what ran, so all their code must be our own.  Together they must give rows to every
# relation and an answer to every query, and each parameter must change some answer.
SAMPLES = {
    "relay": Sample("relay", "--inlines=rehash", EVERYTHING, **SLOW_REQUEST),
    "survey": Sample("relay", SURVEYING, "summary outliers slowest-calls spans call-tree folded", **SLOW_REQUEST),
    "zoom": Sample("relay", SURVEYING, "blame why-slow", **SLOW_REQUEST, zoom="{call}"),
    "span": Sample("relay", SURVEYING, "blame", **SLOW_REQUEST, zoom="{first} --until {until}"),
    "profile": Sample("profile", "", "summary functions callers callees folded", "shape::function_0000001()"),
    "waking": Sample("waking", "", "woken-by pftrace"),
    "power": Sample("power", "", "markers interrupts outliers pftrace"),
    "kernel-switch-tracepoint": Sample("kernel-switch-tracepoint", "", "spans slowest-calls syscalls", "read"),
    "event-trace": Sample("event-trace", "--calls-only", "summary callers call-tree"),
    "pebs": Sample("pebs", "--itrace=bxwpoIei200ig4l4", "functions"),
    "vm-time": Sample("vm-time", "", "summary"),
    "bts-kernel": Sample("bts-kernel", "", "summary holes slowest-calls blame"),
    "jit": Sample("jit", "", "summary"),
}

# What questions() does not ask: of suspended calls, inlined functions, dates and the zoomed span.
MORE_QUESTIONS = {
    "relay": ["latency function=write_entry", "slowest-calls function=write_entry", "call-tree call={resumed}",
              "why-slow call={resumed}", "lines call={resumed}", "annotate function=mix", "loops function=rehash",
              "slowest-calls function=rehash", "callers function=rehash", "callers function=insert by=line",
              "latency function=parse", "functions inlined=yes match=mix", "stack-at time={date}"],
    "survey": ["latency function=parse"],
    "span": ["blame call={first} until={until}"],
}


def busiest_function(db):
    """Of those that call others."""
    return db.value("""SELECT name FROM function_totals JOIN symbols ON id = symbol_id
                       WHERE calls > 2 AND insn_count > self_insn_count AND name NOT LIKE '[%'
                       ORDER BY insn_count DESC, name LIMIT 1""")


def date_of(db, time):
    """None if the database has no date."""
    for offset in db.column("SELECT value FROM meta WHERE key = 'wall_clock_offset_ns'"):
        seconds, ns = divmod(time + offset, 10**9)
        return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%S}.{ns:09}Z"


def call_values(db, function, ends):
    """Those that come from the function's slowest call, if it has one."""
    calls = db.rows("""SELECT id, tid, call_time, return_time FROM calls_view WHERE symbol = ?
                       ORDER BY elapsed_time DESC, insn_count DESC, id""", function)
    if not calls:
        return {}
    call, tid, start, end = calls[0]
    first = db.value("SELECT max(id) FROM calls_view WHERE symbol = ? AND id <= ?", ends[0], call)
    until = db.value("SELECT min(id) FROM calls_view WHERE symbol = ? AND id >= ?", ends[1], call)
    return {"call": call, "other_call": calls[len(calls) // 2][0], "first": first, "until": until, "tid": tid,
            "time": (start + end) // 2, "from [time]": start, "to [time]": end, "date": date_of(db, start),
            "resumed": db.value("SELECT min(id) FROM resumed_calls")}


def parameter_values(db, other, function=None, ends=None):
    """For each parameter of a query that is not a choice, a value that suits this database, if any does.
    A name that has several meanings is followed by its unit."""
    function = function or busiest_function(db)
    ends = ends or (function, function)
    payloads = db.column("SELECT payload FROM ptwrite WHERE payload > 0 ORDER BY id") or [None]
    event = db.value("SELECT min(name) FROM sampled_events WHERE NOT is_default")
    values = {"function": function, "other": other, "limit": 1, "depth": 2, "min_elapsed": 5000, "min_share": 10,
              "min_calls": 30, "within": 100, "match": function[:3], "event": event, "from [id]": payloads[0],
              "to [id]": payloads[-1], "from [function]": ends[0], "to [function]": ends[1],
              **call_values(db, function, ends)}
    return {key: value for key, value in values.items() if value is not None}


def values_of(key, parameter, values):
    if "|" in parameter["unit"]:
        return parameter["unit"].split("|")
    return [values[name] for name in (key, f"{key} [{parameter['unit']}]") if name in values] + [-1] * (key == "limit")


def questions(name, parameters, values):
    """A query with its defaults in both formats, and then with each other parameter in turn."""
    required = [f"{key}={values_of(key, parameter, values)[0]}"
                for key, parameter in parameters.items() if parameter["required"]]
    start = ["query", DATABASE, name, *required]
    yield [*start, "--format", "csv"]
    yield [*start, "--format", "json"]
    for key, parameter in parameters.items():
        for value in [] if parameter["required"] else values_of(key, parameter, values):
            yield [*start, f"{key}={value}", "--format", "csv"]


# For each format, the options to try.  Those that a sample has no value for are left out.
SPAN = "--call {first} --until {until}"
EXPORTS = {
    "folded": ["", "--call {call}", SPAN, "--around {call}", "--tid {tid}", "--time 20%-40%", "--time {date},",
               "--event {event}", *(f"--by {measure}" for measure in ("time", "cpu-time", "instructions", "branches"))],
    "flamegraph": ["", "--call {call}", "--call {call} --vs-typical", SPAN, "--by cpu-time", "--by instructions"],
    "perfetto": ["--min-ns 200", "--call {call}", "--around {first} --until {until}", "--time 20%-40%"],
    "pftrace": ["", "--around {call}", "--max-slices 20", "--min-ns 200"],
}


def exports(form, values):
    for choice in EXPORTS[form]:
        try:
            yield ["export", form, DATABASE, "-", *choice.format_map(values).split()]
        except KeyError:
            pass


def all_questions(sample_name, queries, values):
    asked = SAMPLES[sample_name].asked
    for name in [*queries, *EXPORTS] if asked is EVERYTHING else asked.split():
        yield from exports(name, values) if name in EXPORTS else questions(name, queries[name]["parameters"], values)
    for line in MORE_QUESTIONS.get(sample_name, ()):
        yield ["query", DATABASE, *line.format_map(values).split(), "--format", "csv"]


# Command lines, by the exit status that they must end with.  They run beside the samples' folders.
# The names in braces are the parameter_values() of the sample `survey`.
JIT, HOLES, GUEST, RELAY = (f"--symfs {name}/symfs {name}/perf.data"
                            for name in ("jit", "bts-kernel", "vm-time", "relay"))
ZOOM = "zoom --symfs survey/symfs survey/out.db"
FOUND = f"{ZOOM} --input survey/perf.data"
FINDING_CODE = ["--buildid-dir jit", "-k power/symfs/vmlinux", "--vmlinux power/symfs/vmlinux",
                "--kallsyms vm-time/guest/kallsyms", "--guestvmlinux power/symfs/vmlinux",
                "--guestkallsyms vm-time/guest/kallsyms", "--guestmount jit", "--guest-code", "--debuginfod"]
CONVERTING = ["-j2", "--jobs 2", "-q", "--quiet", "--strict", "--timings", "--calls-only", "--no-source",
              "--time 0,", "--time 10%/2", "--time 0%-10%,30%-40%", "-C 0", "--cpu 0,2,4-7", "--pid 1,2", "--tid 1,2",
              "-c jitvm", "--comms jitvm,other", "--shard 1/2", "--progress", "--survey", "--survey=1ms",
              "--survey=2.5us", "--survey=500", "--itrace",
              *(f"--itrace={letters}" for letters in """b c r x w p o I e i i9i i9t i9ms i9us i9ns ig ig4 il il4 s9 q qq
                                                        Z""".split())]
COMMAND_LINES = {
    0: ["-h", "--help", "--version", f"{JIT} new.db", f"{HOLES} new.db",
        *(f"{option} {JIT} new.db" for option in CONVERTING),
        *(line for option in FINDING_CODE for line in (f"{option} {GUEST} new.db", f"info {option} {GUEST}")),
        f"-f {JIT} jit/out.db", f"--force {JIT} jit/out.db", "--symfs jit/symfs - new.db < jit/perf.data",
        f"--vm-time-correlation {GUEST} new.db", f"--vm-time-correlation=dry-run {GUEST}",
        f"--vm-time-correlation=0x1000:0x1cc04a {GUEST} new.db",
        f"info {JIT}", "dump jit/perf.data", "info --help", "dump --help", "query --help", "export --help",
        "query jit/out.db", "query functions --help", "query jit/out.db holes",
        "query jit/out.db 'SELECT :n' n=1", *(f"query jit/out.db summary --format {form}"
                                              for form in ("table", "csv", "json")),
        "export flamegraph jit/out.db new.svg", "export folded jit/out.db jit/args -f",
        "export folded jit/out.db jit/args --force", "export perfetto jit/out.db - --min-ns 1",
        "export folded jit/out.db - --call 1", "export folded jit/out.db - --by branches",
        "export folded jit/out.db - --time 10%/2", "export folded power/out.db - --tid 0",
        *(f"{option} {RELAY} new.db" for option in ("--inlines", "--inlines=mix,rehash", "--inlines=absent",
                                                    "--inlines=mix --inlines=rehash", "--survey --function handle")),
        "--time {date}, " + RELAY + " new.db", FOUND + " --time {date}, new.db",
        "zoom --help", *(f"{FOUND} {part} new.db" for part in ("{call}", "{first} --until {until}", "--time 10%/2")),
        ZOOM + " -i survey/perf.data {call} new.db", FOUND + " -f -q -j2 {call} survey/args",
        "pack --help", f"pack {JIT} packed", f"pack --debuginfod {JIT} packed", f"pack {HOLES} packed",
        "pack jit/perf.data packed", f"pack {JIT} jit/symfs", "query --help --format json",
        "export pftrace jit/out.db new.pftrace", "export pftrace jit/out.db - --max-slices 9",
        "export pftrace survey/out.db - --around {first} --until {until}",
        "export folded profile/out.db - --event faults", "export flamegraph relay/out.db - --call 2 --vs-typical"],
    1: ["absent.data new.db", "jit/args new.db", f"{JIT} jit/out.db", f"{JIT} absent/new.db",
        f"-f {JIT} jit/perf.data", "info absent.data", "dump jit/args", "query absent.db summary",
        "query jit/perf.data summary", "query jit/out.db 'SELECT absent FROM samples'",
        "query jit/out.db callers function=absent", "query bts-kernel/out.db off-cpu",
        "export folded absent.db -", "export folded jit/out.db jit/args", "export folded jit/out.db - --tid 1",
        ZOOM + " --input absent.data {call} new.db", ZOOM + " --input jit/perf.data {call} new.db",
        f"{FOUND} 999999 new.db", FOUND + " {call} survey/args", "zoom absent.db 1 new.db", "zoom jit/out.db 1 new.db",
        "pack absent.data packed", "pack jit/args packed", f"pack {JIT} jit/args",
        "query survey/out.db blame call={call}", "query survey/out.db latency function=handle",
        "query relay/out.db latency function=mix", "query profile/out.db functions event=absent",
        "export pftrace jit/out.db jit/args", "export pftrace jit/out.db - --around 999999",
        "export folded profile/out.db - --event absent",
        "export flamegraph survey/out.db - --call {call} --vs-typical"],
    2: ["", "jit/perf.data", f"{JIT} new.db more", f"--absent {JIT} new.db", f"-j many {JIT} new.db",
        f"--itrace=Y {JIT} new.db", f"--shard 5/4 {JIT} new.db", "info", "dump", "query jit/out.db callers",
        "query jit/out.db functions absent=1", "query jit/out.db summary --format absent",
        "export absent jit/out.db -", "export folded jit/out.db",
        f"--survey=long {JIT} new.db", f"--function main {JIT} new.db", f"--until 1 {JIT} new.db",
        "zoom", f"{FOUND} new.db", f"{FOUND} first new.db", FOUND + " --shard 1/2 {call} new.db",
        FOUND + " --time 10%/2 {call} new.db", FOUND + " --time 10%/2 --until {until} new.db", "pack", f"pack {JIT}",
        "query jit/out.db spans from=main", "query jit/out.db functions inlined=absent",
        "export folded jit/out.db - --until 1", "export pftrace jit/out.db - --call 1 --around 1",
        "export pftrace jit/out.db - --max-slices many", "export flamegraph jit/out.db - --vs-typical"],
    3: [f"--strict {HOLES} new.db"],
}
