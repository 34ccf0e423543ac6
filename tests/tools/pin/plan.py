"""What a pin holds: which cases, which questions of each, and which command lines."""

from .pin import DATABASE

# Cases, and more options for each.  A database holds the bytes of what ran, so all their code must be our own.
# Together they must give rows to every relation, and an answer to every query.
SAMPLES = {
    "power": [],
    "event-trace": [],
    "pebs": ["--itrace=bxwpoIei200ig4l4"],
    "vm-time": [],
    "bts-kernel": [],
    "jit": [],
    "demo": ["--calls-only"],
    "i386-debug": [],
}


def parameter_values(db, other):
    """For each parameter of a query that is not a choice, a value that suits this database."""
    function, call, tid, start, end = db.execute("""
        SELECT symbol, id, tid, call_time, return_time FROM calls_view
        WHERE symbol_id = (SELECT symbol_id FROM function_totals JOIN symbols ON id = symbol_id
                           WHERE calls > 2 AND insn_count > self_insn_count AND name NOT LIKE '[%'
                           ORDER BY insn_count DESC, name)
        ORDER BY elapsed_time DESC, insn_count DESC, id""").fetchone()
    payloads = db.column("SELECT payload FROM ptwrite WHERE payload > 0 ORDER BY id") or [1]
    return {"function": function, "call": call, "tid": tid, "time": (start + end) // 2, "other": other, "limit": 3,
            "depth": 2, "min_elapsed": 200, "min_share": 10, "match": function[:3], "from": payloads[0],
            "to": payloads[-1]}


def questions(name, parameters, values):
    """A query with its defaults in both formats, and then with each other parameter in turn."""
    required = [f"{key}={values[key]}" for key, parameter in parameters.items() if parameter["required"]]
    start = ["query", DATABASE, name, *required]
    yield [*start, "--format", "csv"]
    yield [*start, "--format", "json"]
    for key, parameter in parameters.items():
        choices = parameter["unit"].split("|") if "|" in parameter["unit"] else [values[key]]
        for value in [] if parameter["required"] else choices + [-1] * (key == "limit"):
            yield [*start, f"{key}={value}", "--format", "csv"]


def exports(values):
    parts = [[], ["--call", str(values["call"])], ["--tid", str(values["tid"])], ["--time", "20%-40%"]]
    measures = [["--by", measure] for measure in ("time", "instructions", "branches")]
    for form, choices in (("folded", parts + measures), ("flamegraph", [[], parts[1], measures[1]]),
                          ("perfetto", [["--min-ns", "200"], parts[1], parts[3]])):
        for choice in choices:
            yield ["export", form, DATABASE, "-", *choice]


# Command lines, by the exit status that they must end with.  They run beside the samples' folders.
JIT, HOLES, GUEST = (f"--symfs {name}/symfs {name}/perf.data" for name in ("jit", "bts-kernel", "vm-time"))
FINDING_CODE = ["--buildid-dir jit", "-k power/symfs/vmlinux", "--vmlinux power/symfs/vmlinux",
                "--kallsyms vm-time/guest/kallsyms", "--guestvmlinux power/symfs/vmlinux",
                "--guestkallsyms vm-time/guest/kallsyms", "--guestmount jit", "--guest-code"]
CONVERTING = ["-j2", "--jobs 2", "-q", "--quiet", "--strict", "--timings", "--calls-only", "--no-source",
              "--time 0,", "--time 10%/2", "--time 0%-10%,30%-40%", "-C 0", "--cpu 0,2,4-7", "--pid 1,2", "--tid 1,2",
              "-c jitvm", "--comms jitvm,other", "--shard 1/2", "--itrace",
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
        "export folded jit/out.db - --time 10%/2", "export folded power/out.db - --tid 0"],
    1: ["absent.data new.db", "jit/args new.db", f"{JIT} jit/out.db", f"{JIT} absent/new.db",
        f"-f {JIT} jit/perf.data", "info absent.data", "dump jit/args", "query absent.db summary",
        "query jit/perf.data summary", "query jit/out.db 'SELECT absent FROM samples'",
        "query jit/out.db callers function=absent", "query bts-kernel/out.db off-cpu",
        "export folded absent.db -", "export folded jit/out.db jit/args", "export folded jit/out.db - --tid 1"],
    2: ["", "jit/perf.data", f"{JIT} new.db more", f"--absent {JIT} new.db", f"-j many {JIT} new.db",
        f"--itrace=Y {JIT} new.db", f"--shard 5/4 {JIT} new.db", "info", "dump", "query jit/out.db callers",
        "query jit/out.db functions absent=1", "query jit/out.db summary --format absent",
        "export absent jit/out.db -", "export folded jit/out.db"],
    3: [f"--strict {HOLES} new.db"],
}
