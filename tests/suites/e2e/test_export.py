"""pt2db export.  full/test_pictures.py opens the same in a browser."""

from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.suites.flavours import builds
from .pictures import (HOSTILE, SVG, Timeline, changed_copy, read_flame_graph, read_folded, slow_call, stored_slices,
                       with_hostile_names)
from .support import assert_same, assert_same_groups

FORMATS = ["flamegraph", "folded", "perfetto", "pftrace"]


@pytest.fixture
def needle(pt2db, cases):
    return pt2db.convert(cases("needle"))


def export(pt2db, format, path, *options):
    return pt2db.output("export", format, path, "-", *options)


def seconds(ns):
    return "%d.%09d" % divmod(ns, 10**9)


def self_times(slices, start=0, end=1 << 63):
    """By path, between two times."""
    times = Counter()
    for each in slices:
        inside = max(0, min(each.end, end) - max(each.start, start))
        times[each.path] += inside
        times[each.path[:-1]] -= inside
    return +times


def without_commands(stacks):
    merged = Counter()
    for path, amount in stacks.items():
        merged[path[1:]] += amount
    return merged


# -- flame graphs and folded stacks --

@builds("plain", "asan")
@pytest.mark.parametrize("name", ["cpu-wide", "fork-exec", "cxx", "kernel-switch", "overflow"])
def test_folded_time_is_that_of_the_frames(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    stacks = read_folded(export(pt2db, "folded", db.path))
    assert without_commands(stacks) == self_times(each for track in stored_slices(db).values() for each in track)
    assert {path[0] for path in stacks} <= set(db.column("SELECT comm FROM comms WHERE has_calls"))


def test_instructions_are_those_that_each_thread_ran(pt2db, cases):
    case = cases("cpu-wide")
    db = pt2db.convert(case)
    for tid, thread in case.threads.items():
        stacks = read_folded(export(pt2db, "folded", db.path, "--by=instructions", f"--tid={tid},1"))
        assert sum(stacks.values()) == pytest.approx(thread["instructions"], rel=0.001, abs=20)


@builds("plain", "asan")
def test_flame_graph_draws_the_folded_stacks(pt2db, needle):
    boxes = read_flame_graph(export(pt2db, "flamegraph", needle.path, "--by", "instructions"))
    totals = Counter()
    for path, amount in read_folded(export(pt2db, "folded", needle.path, "--by", "instructions")).items():
        totals.update({("all", *path[:depth]): amount for depth in range(len(path) + 1)})
    assert {box.path: box.total for box in boxes} == totals
    tip, = (box.tip for box in boxes if box.path[-1] == "handle_request")
    assert tip.endswith(" instructions, 2,000 calls")


@pytest.mark.parametrize("function", ["rehash", "wait_for_disk", "checksum"])
def test_one_slow_call_is_mostly_its_cause(pt2db, cases, needle, function):
    call = slow_call(needle, cases("needle"), function)
    boxes = read_flame_graph(export(pt2db, "flamegraph", needle.path, "--call", call))
    assert boxes[0].path == ("handle_request",)
    assert boxes[0].total == needle.value("SELECT return_time - call_time FROM calls WHERE id = ?", call)
    assert sum(box.total for box in boxes if box.path[-1] == function) > 0.9 * boxes[0].total


def test_window_cuts_through_frames(pt2db, needle):
    slices, = stored_slices(needle).values()
    start, end = slices[len(slices) // 2].start, slices[-1000].end
    stacks = read_folded(export(pt2db, "folded", needle.path, f"--time={seconds(start)},{seconds(end)}"))
    assert without_commands(stacks) == self_times(slices, start, end) and sum(stacks.values()) == end - start


def test_halves_make_the_whole(pt2db, needle):
    first, second, whole = (sum(read_folded(export(pt2db, "folded", needle.path, "--time", part)).values())
                            for part in ("50%/1", "50%/2", "100%"))
    assert min(first, second) > whole / 3 and first + second == pytest.approx(whole, abs=1)


@pytest.mark.parametrize("name", ["thread-timeless", "bts"])
def test_instructions_stand_in_for_time(pt2db, cases, name):
    case = cases(name)
    result = pt2db.run("export", "flamegraph", pt2db.convert(case).path, "-")
    assert result.returncode == 0 and "the amounts are instructions" in result.stderr
    thread, = case.threads.values()
    assert read_flame_graph(result.stdout)[0].total == pytest.approx(thread["instructions"], rel=0.001)
    assert "width is instructions" in result.stdout


@builds("plain", "asan")
def test_only_the_widest_frames_are_drawn(pt2db, needle):
    leaves = 25_000
    path = changed_copy(needle, f"""
        CREATE TEMP TABLE numbers AS
        WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT {leaves}) SELECT n FROM up;
        REPLACE INTO symbols (id, name) SELECT n, 'leaf' || n FROM numbers;
        REPLACE INTO call_paths (id, parent_id, symbol_id) SELECT n + 1, 1, n FROM numbers;
        DROP VIEW call_path_totals;
        CREATE TABLE call_path_totals AS
        SELECT n + 1 AS call_path_id, 1 AS parent_call_path_id, thread_id, comm_id, kind, depth, 1 AS calls,
               n AS total_time, 0 AS off_cpu_time, 0 AS insn_count, 0 AS branch_count
        FROM numbers, calls WHERE id = 1""")
    picture = export(pt2db, "flamegraph", path)
    boxes = read_flame_graph(picture)
    assert sorted(box.total for box in boxes[2:]) == list(range(leaves - 19_997, leaves + 1))
    assert "The 5,002 narrowest frames are left out" in picture
    assert len(read_folded(export(pt2db, "folded", path))) == leaves


# -- timelines --

@builds("plain", "asan")
@pytest.mark.parametrize("name", ["cpu-wide", "fork-exec", "coroutines"])
def test_timeline_has_a_track_of_calls_for_each_thread(pt2db, cases, name):
    case = cases(name)
    db = pt2db.convert(case)
    timeline = Timeline(export(pt2db, "perfetto", db.path))
    stored, shown = stored_slices(db), timeline.slices()
    assert timeline.thread_names() == {tid: thread["comm"] for tid, thread in case.threads.items()}
    assert_same_groups(*({tid: [each[:2] for each in track] for tid, track in tracks.items()}
                         for tracks in (stored, shown)))
    for tid in stored:
        for wanted, got in zip(stored[tid], shown[tid]):
            assert 0 <= got.start - wanted.start <= 5 and 0 <= got.end - wanted.end <= 5


def test_timeline_of_one_call_has_its_marker_and_its_wait(pt2db, cases, needle):
    case = cases("needle")
    call = slow_call(needle, case, "wait_for_disk")
    timeline = Timeline(export(pt2db, "perfetto", needle.path, "--call", call))
    slices, = timeline.slices().values()
    last = needle.value("SELECT last_descendant_id FROM calls WHERE id = ?", call)
    assert [each.call_id for each in slices] == list(range(call, last + 1))
    assert [event["name"] for event in timeline.of("marker")] == [f"ptwrite {case.truth['needles'][1]['request']}"]
    assert [event["name"] for event in timeline.of("switch")] == ["switched out", "switched in"]
    sleep, = (each for each in slices if each.path[-1] == "wait_for_disk")
    (begin,), (end,) = timeline.of("switch", "b"), timeline.of("switch", "e")
    assert sleep.start < begin["ns"] < end["ns"] < sleep.end
    assert end["ns"] - begin["ns"] > 0.7 * (sleep.end - sleep.start)


def test_timeline_of_a_window(pt2db, cases, needle):
    """It lies within the sleep, so that only frames around it are left, and the wait."""
    slices, = stored_slices(needle).values()
    sleep, = (each for each in slices if each.path[-1] == "wait_for_disk")
    start = (sleep.start + sleep.end) // 2
    end = start + 1000
    timeline = Timeline(export(pt2db, "perfetto", needle.path, "--time", f"{seconds(start)},{seconds(end)}"))
    shown, = timeline.slices().values()
    assert shown == [each._replace(start=start, end=end) for each in slices if each.start < start and each.end > end]
    assert [event["ns"] for event in timeline.events if event.get("cat") in ("switch", "marker")] == [start, end]


def test_short_calls_can_be_left_out(pt2db, needle):
    timeline = Timeline(export(pt2db, "perfetto", needle.path, "--min-ns", 20_000))
    (stored,), (shown,) = stored_slices(needle).values(), timeline.slices().values()
    assert [each[:2] for each in shown] == [each[:2] for each in stored if each.end - each.start >= 20_000]
    assert_same([f"ptwrite {number}" for number in range(1, 2001)], [each["name"] for each in timeline.of("marker")])


def test_timeline_has_the_true_switches(pt2db, cases):
    """Each CPU's idle thread has tid 0, and gets a track of its own."""
    case = cases("kernel-switch")
    timeline = Timeline(export(pt2db, "perfetto", pt2db.convert(case).path))
    names, switches = timeline.thread_names(), case.table("switches.tsv")
    assert len([name for name in names.values() if name.endswith("(tid 0)")]) == len({row["cpu"] for row in switches})
    assert sorted((0 if names[event["tid"]].endswith("(tid 0)") else event["tid"], event["args"]["cpu"], event["ns"])
                  for event in timeline.of("switch") if event["name"] == "switched in") == sorted(
        (int(row["new_tid"]), row["cpu"], int(row["in_ns"])) for row in switches)


def test_timeline_has_the_holes(pt2db, cases):
    case = cases("overflow")
    db = pt2db.convert(case)
    holes = Timeline(export(pt2db, "perfetto", db.path)).of("hole")
    assert sum(hole["name"] == "hole: overflow" for hole in holes) == case.truth["overflows"]
    assert [(hole["ns"], hole["args"]["message"]) for hole in holes] == db.rows(
        "SELECT time, message FROM errors WHERE id > 0 ORDER BY id")


@pytest.mark.parametrize("options", [[], ["--calls-only"]])
def test_timeless_timeline_goes_by_branches(pt2db, cases, options):
    db = pt2db.convert(cases("thread-timeless"), *options)
    result = pt2db.run("export", "perfetto", db.path, "-")
    assert result.returncode == 0 and "stands for a branch" in result.stderr
    (stored,), (shown,) = stored_slices(db).values(), Timeline(result.stdout).slices().values()
    assert_same([each[:2] for each in stored], [each[:2] for each in shown])
    for each, count in zip(shown, db.column("SELECT branch_count FROM calls WHERE id > 0 ORDER BY id")):
        assert each.end - each.start == pytest.approx(count, rel=0.01, abs=2)


# -- all formats --

@builds("plain", "asan")
def test_names_stay_text(pt2db, needle):
    path = with_hostile_names(needle)
    names = {shown for _, shown in HOSTILE.values()}
    picture = export(pt2db, "flamegraph", path)
    assert names < {box.path[-1] for box in read_flame_graph(picture)}
    assert len(list(ElementTree.fromstring(picture).iter(SVG + "script"))) == 1
    assert {name.replace(";", r"\x3b") for name in names} < {
        name for stack in read_folded(export(pt2db, "folded", path)) for name in stack}
    assert names < {event["name"] for event in Timeline(export(pt2db, "perfetto", path)).events}


def test_commands_stay_text(pt2db, needle):
    """XML has no way to write U+FFFF."""
    path = changed_copy(needle, "UPDATE comms SET comm = '<a>\";\uffff\n'")
    assert read_flame_graph(export(pt2db, "flamegraph", path))[1].path[1] == r'<a>";\xef\xbf\xbf\x0a'
    assert set(Timeline(export(pt2db, "perfetto", path)).thread_names().values()) == {'<a>";\uffff\\x0a'}


@builds("plain", "asan")
@pytest.mark.parametrize("format", FORMATS)
def test_file_is_written_whole_or_not_at_all(pt2db, needle, format):
    out, database = pt2db.scratch / "out", needle.path.read_bytes()
    (pt2db.scratch / "link").symlink_to(needle.path)
    before = set(pt2db.scratch.iterdir())

    def refusal(*args, **options):
        result = pt2db.run("export", format, needle.path, *args, **options)
        assert result.returncode == 1
        return result.stderr

    assert "out: cannot write: File too large" in refusal("out", under=["prlimit", "--fsize=4096"])
    assert "has no call" in refusal("out", "--call", 10**9)
    assert "is the input" in refusal(needle.path, "-f") and "is the input" in refusal("link", "-f")
    assert set(pt2db.scratch.iterdir()) == before and needle.path.read_bytes() == database

    out.write_text("earlier")
    assert "pass -f" in refusal("out")
    assert "nothing ran" in refusal("out", "-f", "--tid", 1)
    assert "the trace covers --time" in refusal("out", "-f", "--time", "1,2")
    assert out.read_text() == "earlier"
    assert pt2db.output("export", format, "-f", needle.path, "out") == ""
    assert format == "pftrace" or out.read_text() == export(pt2db, format, needle.path)


@builds("plain", "asan")
@pytest.mark.parametrize("format", FORMATS)
def test_unfit_databases_get_a_reason(pt2db, cases, format):
    case = cases("thread-timeless")
    db = pt2db.convert(case)
    data = db.path.read_bytes()
    (pt2db.scratch / "damaged.db").write_bytes(data[:len(data) // 2].ljust(len(data), b"\xff"))
    for args, reason in (([db.path, "--time=10%"], "no timestamps"), ([case.folder / case.input], "convert it first"),
                         ([pt2db.convert(case, "--pid=1").path], "has no calls"), (["damaged.db"], "malformed")):
        result = pt2db.run("export", format, *args, "out")
        assert result.returncode == 1 and reason in result.stderr and not (pt2db.scratch / "out").exists()


@builds("plain", "asan")
@pytest.mark.parametrize("words, naming", [
    ("", "perfetto or pftrace"), ("svg a b", "perfetto or pftrace"), ("folded a", "a file"),
    ("folded a b c", "'c'"), ("folded a b --by weight", "weight"), ("folded a b --call 0", "--call"),
    ("folded a b --call", "needs a value"), ("folded a b --symfs=c", "--symfs"), ("folded a b --min-ns 5", "perfetto"),
    ("perfetto a b --by time", "--by"), ("perfetto a b --time 10%/1,10%/5", "one range"),
    ("folded a b --time 10% --by instructions", "--by time"), ("folded a b --until 5", "--call"),
    ("pftrace a b --call 1 --around 2", "--around"), ("perfetto a b --max-slices 9", "for pftrace"),
    ("flamegraph a b --vs-typical", "with --call"), ("folded a b --event cycles --call 5", "only --tid")])
def test_usage(pt2db, words, naming):
    result = pt2db.run("export", *words.split())
    assert result.returncode == 2 and naming in result.stderr


def test_help(pt2db):
    assert "--min-ns" in pt2db.output("export", "--help")
