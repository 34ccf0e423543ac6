"""What ordinary samples answer: with the stacks of a trace, with their own call chains, and by their fields."""

import pytest

from tests.generators.case import Case
from tests.generators.formats import perfdata as pd
from tests.generators.shapes import code
from tests.generators.shapes.recorder import FIRST, MAIN, Recorder, Task
from tests.suites.flavours import builds
from .pictures import read_flame_graph, read_folded
from .surveys import convert_in_pieces
from .test_queries import ask

LIBRARY, S_CALLCHAIN, USER_CONTEXT, KERNEL_IP = 0x500000, 1 << 5, -512, 0xffffffff81000000
A, B, C = (LIBRARY + number * len(code.FUNCTION) for number in (1, 2, 3))
NAMES = {"shape::function_000000%d()" % number: name for number, name in enumerate(["main", "A", "B", "C"])}


class Sampler(Recorder):
    def __init__(self, folder):
        super().__init__(folder)
        self.map(FIRST, LIBRARY, code.PAGE, self.install("/lib/four.so", code.library(4)))

    def add_event(self, name, kind, config, more=0):
        event = pd.Event(name, kind, config, self.trace.sample_type | pd.S_PERIOD | more, [],
                         ids=[90 + len(self.file.events)])
        self.file.events.append(event)
        return event

    def sample(self, event, ip, period, time, rest=b"", task=FIRST):
        self.file.add(pd.record(pd.SAMPLE, pd.words([*event.ids, ip]) + pd.pack("II", *task)
                                + pd.words([time, 0, period]) + rest, 1 if ip == KERNEL_IP else pd.MISC_USER))


def letters(path):
    return "".join(NAMES.get(name, name) + " " for name in path.split(" > ")).split()


def traced(folder):
    """Each turn calls C twice, but only one address tells from where.  The samples come late, as an interrupt's do."""
    recorder = Sampler(folder)
    misses = recorder.add_event("cache-misses", 0, 3)
    for turn in range(300):
        recorder.visit(FIRST, [(A, [(C, [])]), (B, [(C, [])])][::1 if turn % 3 else -1])
        recorder.sample(misses, C + code.RETURN, 10, recorder.time + 50)
        recorder.sample(misses, A + code.RESUME, 1, recorder.time + 60)
    recorder.sample(misses, KERNEL_IP, 7, recorder.time + 70)
    recorder.sample(misses, LIBRARY + 1, 5, recorder.time + 80)     # this function never ran
    recorder.sample(misses, C, 3, recorder.time + 10**6)            # the trace has ended
    recorder.sample(misses, C, 2, recorder.time, task=Task(7, 7))
    recorder.finish()
    return Case(folder)


@builds("plain", "asan")
@pytest.mark.parametrize("size, options", [(0, []), (0, ["--survey"]), (0, ["--itrace=bG"]), (100, ["-j3"])])
def test_samples_get_the_stack_of_the_trace(pt2db, build, size, options):
    db = convert_in_pieces(pt2db, build, traced(pt2db.scratch), size, *options)
    rows = db.rows("""SELECT p.name, sum(period) FROM samples s JOIN selected_events e ON e.id = evsel_id
                      JOIN call_path_names p USING (call_path_id) WHERE e.name = 'cache-misses' GROUP BY 1""")
    assert {" ".join(letters(path)): period for path, period in rows} == {
        "main B C": 2000, "main A C": 1000, "main A": 300, "main [interrupt] [kernel.kallsyms]": 7, "unknown": 10}
    result = pt2db.run("query", db.path, "callers", "function=function_0000003", "event=cache-misses", "--format=csv")
    assert "estimates from 604 samples of cache-misses; 3 have no known caller" in result.stderr
    callers = ask(pt2db, db, "callers", function="function_0000003", event="cache-misses")
    assert [(NAMES.get(row.caller), row.events) for row in callers] == [("B", 2000), ("A", 1000), (None, 3)]


@builds("plain", "asan")
def test_call_chains_answer_without_a_trace(pt2db):
    recorder = Sampler(pt2db.scratch)
    clock, other = recorder.add_event("cpu-clock", pd.SOFTWARE, 0, S_CALLCHAIN), recorder.add_event("faults", 1, 2)
    for chain, count in ([C, A, MAIN], 5), ([C, B, MAIN], 3), ([A, A, MAIN], 2):
        for _ in range(count):
            recorder.sample(clock, chain[0], 1000, recorder.tick(), pd.words([len(chain) + 1, USER_CONTEXT, *chain]))
    recorder.sample(other, B, 1, recorder.tick())
    recorder.finish()
    db = pt2db.convert(Case(pt2db.scratch))
    rows = ask(pt2db, db, "functions")
    assert [(NAMES[row.function], row.self, row.share, row.total, row.samples) for row in rows[:2]] == [
        ("C", 8000, 80, 8000, 8), ("A", 2000, 20, 7000, 2)]
    assert NAMES[ask(pt2db, db, "functions", by="total")[0].function] == "main"
    assert [(NAMES[row.callee], row.total) for row in ask(pt2db, db, "callees", function="function_0000001")] == [
        ("C", 5000), ("A", 2000)]
    assert [(NAMES[row.function], row.self) for row in ask(pt2db, db, "functions", event="faults")] == [("B", None)]
    for words in ["query", db.path, "functions"], ["export", "flamegraph", db.path, "-"]:
        assert "estimates from 10 samples of cpu-clock" in pt2db.run(*words).stderr
        refused = pt2db.run(*words, "event=cycles" if "query" in words else "--event=cycles")
        assert refused.returncode == 1 and "has some of cpu-clock, faults" in refused.stderr
    stacks = read_folded(pt2db.output("export", "folded", db.path, "-"))
    assert {"".join(map(NAMES.get, path[2:])): amount for path, amount in stacks.items()} == {
        "AC": 5000, "BC": 3000, "AA": 2000}
    picture = pt2db.output("export", "flamegraph", db.path, "-")
    assert read_flame_graph(picture)[0].total == 10_000 and "An estimate from samples" in picture


def tracing_data(system, name, declarations):
    fields = "".join(f"\tfield:{text};\toffset:{at};\tsize:{size};\tsigned:{signed};\n"
                     for text, at, size, signed in [("unsigned short common_type", 0, 2, 0),
                                                    ("unsigned char common_flags", 2, 1, 0), *declarations])
    layout = f"name: {name}\nID: 5\nformat:\n{fields}\nprint fmt: \"\"\n".encode()
    return (b"\x17\x08\x44tracing0.5\0" + pd.pack("BBI", 0, 8, 4096) + b"header_page\0" + bytes(8) + b"header_event\0"
            + bytes(8) + pd.pack("II", 0, 1) + system + b"\0" + pd.pack("IQ", 1, len(layout)) + layout + bytes(8))


def raw(data):
    data = data.ljust(len(data) + (-len(data) - 4) % 8, b"\0")
    return pd.pack("I", len(data)) + data


@builds("plain", "asan")
def test_fields_of_every_form(pt2db):
    recorder = Sampler(pt2db.scratch)
    recorder.file.features[pd.F_TRACING_DATA] = tracing_data(b"test", "forms", [
        ("int negative", 4, 4, 1), ("unsigned long args[2]", 8, 16, 0), ("char comm[8]", 24, 8, 0),
        ("__data_loc char[] path", 32, 4, 0), ("__u8 address[4]", 36, 4, 0), ("int beyond", 400, 4, 1)])
    event = recorder.add_event("test:forms", 2, 5, pd.S_RAW)
    recorder.sample(event, KERNEL_IP, 1, recorder.tick(), raw(
        pd.pack("HH", 5, 9) + (-3).to_bytes(4, "little", signed=True) + pd.words([1, -1]) + b"sh\0junk\0"
        + pd.pack("HH", 40, 5) + bytes([127, 0, 0, 1]) + b"/a\xff'\0"))
    recorder.finish()
    db = pt2db.convert(Case(pt2db.scratch))
    assert db.rows("""SELECT field, value FROM tracepoint_fields JOIN samples s ON s.id = sample_id
                      WHERE tracepoint = 'test:forms' AND s.period = 1""") == [
        ("common_flags", 9), ("negative", -3), ("args[0]", 1), ("args[1]", -1), ("comm", "sh"), ("path", "/a\\xff'"),
        ("address", b"\x7f\0\0\1")]


@pytest.mark.parametrize("flags, ended_by", [(1, "thread"), (9, "interrupt")])
def test_a_tracepoint_names_the_waker(pt2db, flags, ended_by):
    """The last thread to run before the switch has woken another."""
    recorder, waker, bystander = Sampler(pt2db.scratch), Task(1000, 1001), Task(1000, 1002)
    recorder.file.features[pd.F_TRACING_DATA] = tracing_data(b"sched", "sched_waking", [("pid_t pid", 4, 4, 1)])
    event = recorder.add_event("sched:sched_waking", 2, 5, pd.S_RAW)
    for task, woken in (FIRST, 9), (waker, FIRST.tid), (bystander, 9), (FIRST, 9):
        if task != FIRST:
            recorder.fork(FIRST, task)
        recorder.visit(task, [(A, [])])
        recorder.sample(event, KERNEL_IP, 1, recorder.tick(), raw(pd.pack("HHI", 5, flags, woken)), task)
    recorder.finish()
    row, = ask(pt2db, pt2db.convert(Case(pt2db.scratch)), "woken-by", call=1)
    assert (row.ended_by, row.evidence, row.waker_tid) == (ended_by, "tracepoint", waker.tid if flags == 1 else None)
    assert letters(row.waker_path)[0] == "main"


def test_the_fields_of_sched_switch_are_the_true_switches(pt2db, cases):
    case = cases("kernel-switch-tracepoint")
    db = pt2db.convert(case)
    truth = sorted((int(row["out_record_ns"]), int(row["new_tid"])) for row in case.table("switches.tsv"))
    # The truth lacks a switch that was still under way when the recording ended.
    assert truth == db.rows(f"""SELECT time, value FROM tracepoint_fields JOIN samples ON id = sample_id
                                WHERE field = 'next_pid' AND time <= {truth[-1][0]} ORDER BY 1, 2""")
    paths = db.column("""SELECT name FROM samples JOIN call_path_names USING (call_path_id)
                         WHERE id IN (SELECT sample_id FROM tracepoint_fields)""")
    assert sum(path.endswith("__schedule > perf_trace_sched_switch") for path in paths) > 0.9 * len(paths)
