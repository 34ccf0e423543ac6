"""A part of a recording is the same part of the whole conversion."""

from collections import Counter
from operator import attrgetter

import pytest

from tests.suites.flavours import builds
from tests.tools.checker.contract import CALL, NO_CALL, NO_RETURN, RETURN
from tests.tools.checker.perf import Perf
from tests.tools.checker.reader import unsigned
from .support import assert_same, assert_same_groups, branches, frames, grouped, samples


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def assert_part(pt2db, case, options, whole, belongs):
    wanted = list(filter(belongs, whole))
    assert 0 < len(wanted) < len(whole)
    db = pt2db.convert(case, *options)
    assert_same(wanted, samples(db))
    return db


@builds("plain", "asan")
@pytest.mark.parametrize("itrace", ["i1i", "i100i"])
def test_instructions_are_those_of_perf(pt2db, cases, itrace):
    case = cases("thread-default")
    wanted = [int(line, 16) for line in Perf(case, pt2db.home).script(f"--itrace={itrace}", "-F", "ip")]
    if itrace == "i1i":
        assert len(wanted) == sum(thread["instructions"] for thread in case.threads.values())
    got = samples(pt2db.convert(case, f"--itrace={itrace}"))
    assert {sample.event for sample in got} == {"instructions"}
    assert_same(wanted, [unsigned(sample.ip) for sample in got])


@pytest.mark.parametrize("name", ["thread-default", "cyc", "kernel-switch"])
@pytest.mark.parametrize("letters, mask", [("cr", CALL | RETURN), ("c", CALL), ("r", RETURN)])
def test_calls_and_returns(pt2db, cases, name, letters, mask):
    """As in perf, the begins and ends of the trace may come with them."""
    wanted, got = (branches(pt2db.convert(cases(name), *options))
                   for options in ((), [f"--itrace={letters}"]))
    assert all(branch.branch_type & mask or not branch.ip or not branch.to_ip for branch in got)
    assert_same(*([branch for branch in side if branch.branch_type & mask] for side in (wanted, got)))


@pytest.mark.parametrize("name, letter, events", [
    ("power", "b", "branches"), ("power", "w", "ptwrite"), ("power", "x", "transactions"),
    ("power", "p", "cbr mwait pwre exstop pwrx"), ("event-trace", "I", "evt iflag")])
def test_one_kind_of_event(pt2db, cases, name, letter, events):
    case = cases(name)
    assert_part(pt2db, case, [f"--itrace={letter}"], samples(pt2db.convert(case)),
                lambda sample: sample.event in events.split())


def test_skipped_samples_are_counted_apart(pt2db, cases):
    whole, db = samples(pt2db.convert(cases("power"))), pt2db.convert(cases("power"), "--itrace=s100")
    assert_same([sample[:10] for sample in whole[100:]], [sample[:10] for sample in samples(db)])
    skipped, stored = (sum(sample.event == "branches" for sample in part) for part in (whole[:100], whole[100:]))
    assert (f"{stored:,} branches, {skipped} branches in totals only, {len(whole) - 100 - stored:,} other samples"
            in db.summary)
    assert db.value("SELECT value FROM meta WHERE key = 'stored_branches'") == "some"


@pytest.mark.thorough
@pytest.mark.parametrize("name, option, field", [
    ("cpu-wide", "--cpu", "cpu"), ("cpu-wide", "--tid", "tid"), ("cpu-wide", "--comms", "comm"),
    ("fork-exec", "--pid", "pid"), ("fork-exec", "--comms", "comm"), ("thread-attach", "--tid", "tid"),
    ("kernel-switch", "--cpu", "cpu"), ("kernel-switch", "--pid", "pid"), ("bts-threads", "--tid", "tid")])
def test_filter(pt2db, cases, name, option, field):
    case, value = cases(name), attrgetter(field)
    whole = samples(pt2db.convert(case))
    values = [found for found, _ in Counter(map(value, whole)).most_common()]
    for chosen in (values[1:2], values[::2]):
        assert_part(pt2db, case, [option, ",".join(map(str, chosen))], whole, lambda sample: value(sample) in chosen)


@builds("plain", "asan")
@pytest.mark.parametrize("name", ["cpu-wide", "cyc", "thread-mtc", "kernel-switch"])
def test_time_window(pt2db, cases, name):
    case = cases(name)
    whole = samples(pt2db.convert(case))
    start, end = (whole[len(whole) * n // 5].time for n in (2, 3))
    assert_part(pt2db, case, ["--time", f"{seconds(start)},{seconds(end)}"], whole, lambda s: start <= s.time <= end)
    assert_part(pt2db, case, ["--time", f"{seconds(end)},"], whole, lambda s: end <= s.time)
    assert_part(pt2db, case, ["--time", f",{seconds(start)}"], whole, lambda s: s.time <= start)


def test_frames_cut_by_a_window_are_flagged(pt2db, cases):
    case = cases("thread-mtc")
    whole = frames(pt2db.convert(case))
    start, end = (whole[len(whole) * n // 5].call_time for n in (2, 3))
    part = frames(pt2db.convert(case, "--time", f"{seconds(start)},{seconds(end)}"))

    def complete(found):
        return [frame._replace(depth=None) for frame in found
                if not frame.flags & (NO_CALL | NO_RETURN) and start <= frame.call_time and frame.return_time <= end]

    assert all(start <= frame.call_time and frame.return_time <= end for frame in part)
    assert_same(complete(whole), complete(part))
    assert ([frame.function for frame in part if frame.flags & (NO_CALL | NO_RETURN) == NO_RETURN]
            == [frame.function for frame in whole if start <= frame.call_time <= end < frame.return_time])
    assert any(frame.flags & NO_CALL for frame in part)


@builds("plain", "asan")
@pytest.mark.parametrize("name", ["cyc", "cxx", "overflow", "kernel-switch"])
def test_calls_only(pt2db, cases, name):
    whole, lean = pt2db.convert(cases(name)), pt2db.convert(cases(name), "--calls-only")
    assert branches(lean) == []
    assert_same(frames(whole), frames(lean))
    for sql in ("SELECT time, cpu, tid_out, tid_in, flags FROM context_switches_view ORDER BY id",
                "SELECT kind, time, cpu, ip, count FROM errors ORDER BY id"):
        assert_same(whole.rows(sql), lean.rows(sql))


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["cpu-wide", "cyc", "kernel-switch", "thread-timeless", "bts", "snapshot-cpu"])
@pytest.mark.parametrize("count", [1, 4])
def test_shards_hold_each_sample_once(pt2db, cases, name, count):
    whole = samples(pt2db.convert(cases(name)))
    shards = [samples(pt2db.convert(cases(name), "--shard", f"{n + 1}/{count}")) for n in range(count)]
    assert count == 1 or max(map(len, shards)) < len(whole)
    assert_same_groups(*(grouped(side, attrgetter("tid")) for side in (whole, sum(shards, []))))


def test_a_window_of_time_is_refused_on_a_timeless_trace(pt2db, cases):
    result = pt2db.run("--time", "0%-50%", cases("thread-timeless").folder / "perf.data", "out.db")
    assert result.returncode == 1 and "no timestamps" in result.stderr
    assert not (pt2db.scratch / "out.db").exists()
