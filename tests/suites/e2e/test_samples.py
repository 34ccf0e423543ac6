"""Samples other than branches: those that --itrace makes, and those that the recording holds."""

import struct

import pytest

from tests.generators.case import Case
from tests.generators.formats import perfdata as pd
from tests.generators.shapes import code
from tests.generators.shapes.recorder import FIRST, MAIN, Recorder
from tests.tools.checker.perf import Perf
from tests.tools.checker.reader import unsigned
from tests.tools.runners.perf import run_perf
from .support import assert_same, branches, frames, samples

S_CALLCHAIN, S_BRANCH_STACK, S_WEIGHT, S_DATA_SRC = 1 << 5, 1 << 11, 1 << 14, 1 << 15
USER_CONTEXT, F_CLOCK_DATA = -512, 29
ATTRS_SECTION_AT, AUX_ACTION_AT, START_PAUSED = 24, 116, 1


def perf_ips(pt2db, case, itrace):
    return [int(line, 16) for line in Perf(case, pt2db.home).script(f"--itrace={itrace}", "-F", "ip")]


def stored_ips(pt2db, case, itrace):
    return [unsigned(sample.ip) for sample in samples(pt2db.convert(case, f"--itrace={itrace}"))]


@pytest.mark.parametrize("itrace", ["i100is5", "bs100", "qqi"])
def test_addresses_are_those_of_perf(pt2db, cases, itrace):
    wanted = perf_ips(pt2db, cases("thread-mtc"), itrace)
    assert wanted
    assert_same(wanted, stored_ips(pt2db, cases("thread-mtc"), itrace))


def test_quick_mode_has_perfs_addresses_and_needs_no_code(pt2db, cases):
    case = cases("thread-mtc")
    db = pt2db.convert_with("--itrace=qi", "--symfs", pt2db.home, case.folder / "perf.data")
    wanted, got = perf_ips(pt2db, case, "qi"), [unsigned(sample.ip) for sample in samples(db)]
    rest = iter(wanted)
    assert all(ip in rest for ip in got)
    assert set(got) == set(wanted) - {0} and len(got) > 0.99 * len(wanted)


@pytest.mark.parametrize("itrace, period_ns", [("i1us", 1000), ("i300ns", 300)])
@pytest.mark.parametrize("name", ["needle", "cyc"])
def test_a_period_in_time_gives_a_sample_for_each_in_which_traced_code_ran(pt2db, cases, name, itrace, period_ns):
    db = pt2db.convert(cases(name), f"--itrace={itrace}")
    traced_ns = db.value("SELECT sum(self_time) FROM calls WHERE kind IN ('call', 'jump')")
    assert len(samples(db)) == pytest.approx(traced_ns / period_ns, rel=0.15)
    instructions = sum(thread["instructions"] for thread in cases(name).threads.values())
    assert db.value("SELECT sum(period) FROM samples") == pytest.approx(instructions, rel=0.05)


@pytest.mark.parametrize("name", ["thread-tsc", "thread-default"])
def test_periods_in_time_fit_in_the_trace(pt2db, cases, name):
    db = pt2db.convert(cases(name), "--itrace=i1us")
    assert 0 < len(samples(db)) <= 1.05 * db.value("SELECT sum(self_time) FROM calls") / 1000


def test_a_period_in_ticks_is_one_in_time(pt2db, cases):
    in_time = pt2db.convert(cases("cyc"), "--itrace=i1us")
    ticks = round(in_time.value("SELECT value FROM meta WHERE key = 'tsc_hz'") / 1e6)
    in_ticks = pt2db.convert(cases("cyc"), f"--itrace=i{ticks}t")
    assert len(samples(in_ticks)) == pytest.approx(len(samples(in_time)), rel=0.01)


def test_call_chains_are_those_of_perf(pt2db, cases):
    """Within the program's own functions, which have one name each and make no tail calls."""
    case = cases("thread-mtc")
    text = b"".join(Perf(case, pt2db.home).script("--itrace=i1000ig3", "-F", "ip,sym")).decode()
    wanted = [chain.split()[1::2][::-1] for chain in text.strip().split("\n\n")]
    got = [name.split(" > ") for name in pt2db.convert(case, "--itrace=i1000ig3").column(
        "SELECT name FROM samples JOIN call_path_names USING (call_path_id) WHERE id > 0 ORDER BY id")]
    own = [at for at, chain in enumerate(wanted) if all(name.startswith("parse_") for name in chain)]
    assert own and len(got) == len(wanted) and max(map(len, got)) == 3
    assert_same([wanted[at] for at in own], [got[at] for at in own])


def test_branch_stacks_are_those_of_perf(pt2db, cases):
    case = cases("thread-mtc")
    wanted = [tuple(int(address, 16) for address in entry.split(b"/")[:2])
              for line in Perf(case, pt2db.home).script("--itrace=i5000il3", "-F", "brstack") for entry in line.split()]
    db = pt2db.convert(case, "--itrace=i5000il3")
    assert wanted
    assert_same(wanted, db.rows("SELECT from_ip, to_ip FROM branch_stacks ORDER BY sample_id, position"))


def test_an_ordinary_sample_keeps_its_fields(pt2db):
    recorder = Recorder(pt2db.scratch)
    fields = recorder.trace.sample_type | pd.S_ADDR | pd.S_PERIOD | S_CALLCHAIN | S_BRANCH_STACK | S_WEIGHT | S_DATA_SRC
    recorder.file.events.append(pd.Event("mem-loads", 4, 0x1cd, fields, [], ids=[99]))
    recorder.visit(FIRST, [])
    time = recorder.tick()
    recorder.file.add(pd.record(pd.SAMPLE, pd.words([99, MAIN]) + pd.pack("II", *FIRST) + pd.words([
        time, 0xdada, 0, 4001,
        3, USER_CONTEXT, MAIN, 0x9000,
        2, 0x10, 0x20, 1 | 7 << 4, 0x30, 0x40, 2,
        250, 0x68100142]), pd.MISC_USER))
    recorder.finish()
    db = pt2db.convert(Case(pt2db.scratch))
    (row, path, *values), = db.rows("""
        SELECT s.id, call_path_id, time, ip, to_ip, period, weight, data_src
        FROM samples s JOIN selected_events e ON e.id = evsel_id WHERE name = 'mem-loads'""")
    assert values == [time, MAIN, 0xdada, 4001, 250, 0x68100142]
    assert db.rows("SELECT dso_short_name, parent_ip FROM call_paths_view WHERE id = ?", path) == [("shape", "9000")]
    stack = db.rows("SELECT sample_id, position, from_ip, to_ip, mispredicted, cycles FROM branch_stacks ORDER BY 2")
    assert stack == [(row, 0, 0x10, 0x20, 1, 7), (row, 1, 0x30, 0x40, 0, 0)]


def test_clock_data_relates_time_to_the_wall_clock(pt2db):
    recorder = Recorder(pt2db.scratch)
    recorder.file.features[F_CLOCK_DATA] = pd.pack("IIQQ", 1, 1, 1_700_000_000 * 10**9 + 5, 10**12)
    recorder.finish()
    offset = pt2db.convert(Case(pt2db.scratch)).value("SELECT value FROM meta WHERE key = 'wall_clock_offset_ns'")
    assert offset == 1_699_999_000 * 10**9 + 5


def test_a_trace_that_resumes_elsewhere_after_a_pause_ends_its_frames(pt2db):
    """Without aux-action, the same packets would mean a signal handler within the callee."""
    recorder, callee, other = Recorder(pt2db.scratch), 0x500000, 0x500010
    recorder.map(FIRST, callee, code.PAGE, recorder.install("/lib/two.so", code.library(2)))
    recorder.switch_to(FIRST, 0)
    tracer, = recorder.tracers
    tracer.resume(MAIN, recorder.tick())
    tracer.call(MAIN, callee)
    tracer.pause(callee)
    tracer.resume(other, recorder.tick())
    tracer.pause(other)
    recorder.finish()
    with open(pt2db.scratch / "perf.data", "r+b") as file:
        attrs_at, = struct.unpack_from("<Q", file.read(), ATTRS_SECTION_AT)
        file.seek(attrs_at + AUX_ACTION_AT)
        file.write(pd.pack("I", START_PAUSED))
    db = pt2db.convert(Case(pt2db.scratch))
    assert db.column("SELECT kind FROM errors WHERE id > 0") == ["trace-stop"]
    assert [(b.ip, b.to_ip) for b in branches(db)] == [
        (0, MAIN), (MAIN + code.CALL, callee), (callee, 0), (0, other), (other, 0)]
    assert [(f.kind, f.depth) for f in frames(db) if f.function == "shape::function_0000001()"] == [("call", 0)]


def test_a_file_from_perf_inject_gives_its_samples_and_errors(pt2db, cases):
    case, injected = cases("overflow"), pt2db.scratch / "injected.data"
    result = run_perf("--buildid-dir", pt2db.home, "inject", "--force", "--itrace=i1000ie", "-i", "perf.data", "-o",
                      injected, cwd=case.folder, home=pt2db.home)
    assert result.returncode == 0, result.stderr
    perf = Perf(Case(pt2db.scratch, injected.name), pt2db.home)
    lines = list(perf.script("--itrace=e", "-F", "ip"))
    db = pt2db.convert_with(*case.args, injected, cwd=case.folder)
    errors = [line for line in lines if b"trace error" in line]
    assert errors and db.value("SELECT count(*) FROM errors WHERE message LIKE '%decoder reported%'") == len(errors)
    assert_same([int(line, 16) for line in lines if line not in errors], [unsigned(s.ip) for s in samples(db)])
