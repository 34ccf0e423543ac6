"""Spans: the query, and blame, zoom and the exports on one."""

import math
import re
import shlex

import pytest

from . import shop
from .pictures import Timeline, read_flame_graph, read_folded
from .support import grouped
from .test_queries import ask, of, read_calls

ENDS = {"from": "receive", "to": "reply"}


@pytest.fixture
def db(pt2db, pytestconfig):
    return pt2db.convert(shop.shop_case(pytestconfig))


def span_of(pt2db, db, number):
    return ask(pt2db, db, "spans", **ENDS, by="time", limit=-1)[number]


def test_spans_and_their_distribution(pt2db, db):
    calls = read_calls(db)
    wanted = [(a.id, b.id, b.return_time - a.call_time)
              for a, b in zip(of(calls, "receive(int)"), of(calls, "reply()"))]
    rows, times = ask(pt2db, db, "spans", **ENDS, limit=-1), sorted(elapsed for _, _, elapsed in wanted)
    assert [(row.id, row.until, row.elapsed) for row in rows] == sorted(wanted, key=lambda span: -span[2])
    first = rows[0]
    assert (first.spans, first.left_out, first.percentile) == (shop.REQUESTS, 0, 100)
    assert [first.min, first.p50, first.p90, first.p99, first.max] == [
        times[max(0, math.ceil(percent * len(times) / 100) - 1)] for percent in (0, 50, 90, 99, 100)]
    assert pt2db.output("query", db.path, "spans", "from=receive", "to=reply").startswith("spans 300, left_out 0, min ")
    again = ask(pt2db, db, "spans", **{"from": "reply", "to": "reply"})[0]
    assert (again.spans, again.left_out) == (shop.REQUESTS - 1, 1)


def test_no_span_crosses_a_hole(pt2db, cases):
    db = pt2db.convert(cases("overflow"))
    name, = db.column("""SELECT name FROM function_totals JOIN symbols ON id = symbol_id
                         WHERE calls BETWEEN 100 AND 3000 AND name GLOB '[a-z]*' ORDER BY calls DESC LIMIT 1""")
    rows = ask(pt2db, db, "spans", **{"from": name, "to": name}, limit=-1)
    holes = grouped(db.rows("SELECT thread_id, time FROM errors WHERE id > 0"), lambda row: row[0], lambda row: row[1])
    threads = dict(db.rows("SELECT tid, id FROM threads"))
    assert rows[0].left_out > len(threads) and rows[0].spans + rows[0].left_out == len(of(read_calls(db), name))
    assert not [row for row in rows for time in holes.get(threads[row.tid], ())
                if row.call_time < time < row.call_time + row.elapsed]


def test_blame_of_a_span(pt2db, db):
    span = span_of(pt2db, db, shop.MANY_CALLERS)
    row = ask(pt2db, db, "blame", call=span.id, until=span.until)[0]
    assert (row.function, row.elapsed) == ("spin(int)", span.elapsed)
    assert row.typical_elapsed == pytest.approx(span.p50, rel=0.2)


def test_from_a_survey_to_the_cause_of_a_span(pt2db, pytestconfig, db):
    refused = pt2db.run("query", pt2db.convert(shop.shop_case(pytestconfig), "--survey").path, "spans",
                        "from=receive", "to=reply")
    assert (refused.returncode, refused.stdout) == (1, "")
    pt2db.output(*shlex.split(re.search(r"pt2db (--survey.* all\.db)", refused.stderr)[1]))
    survey = type("Survey", (), {"path": "all.db"})
    span, whole = span_of(pt2db, survey, shop.LONG_LOOP), span_of(pt2db, db, shop.LONG_LOOP)
    assert {**vars(span), "id": 0, "until": 0} == {**vars(whole), "id": 0, "until": 0}
    refused = pt2db.run("query", "all.db", "blame", f"call={span.id}", f"until={span.until}")
    zoomed = pt2db.run(*shlex.split(re.search(r"pt2db (zoom .*)", refused.stderr)[1]))
    assert zoomed.returncode == 0 and "warning" not in zoomed.stderr
    got = pt2db.output(*shlex.split(re.search(r"For the cause: pt2db (.*)", zoomed.stderr)[1]))
    wanted = pt2db.output("query", db.path, "blame", f"call={whole.id}", f"until={whole.until}")
    assert "checksum" in got and re.sub(r"typical_id \d+", "", got) == re.sub(r"typical_id \d+", "", wanted)


def test_pictures_of_a_span(pt2db, db):
    span = span_of(pt2db, db, shop.MANY_CALLERS)
    options = "--call", span.id, "--until", span.until
    assert sum(read_folded(pt2db.output("export", "folded", db.path, "-", *options)).values()) == span.elapsed
    slices, = Timeline(pt2db.output("export", "perfetto", db.path, "-", *options)).slices().values()
    ids, depth = [each.call_id for each in slices], db.value("SELECT depth FROM calls WHERE id = ?", span.id)
    assert ids[depth:] == list(range(span.id, span.until + 1)) and slices[depth - 1].path[-1].startswith("turn(")


@pytest.mark.parametrize("is_span", [False, True])
def test_a_flame_graph_beside_the_typical_one(pt2db, db, is_span):
    span = span_of(pt2db, db, shop.MANY_CALLERS)
    ends = {"call": span.id, "until": span.until} if is_span else {"call": shop.requests(db)[shop.MANY_CALLERS]}
    picture = pt2db.output("export", "flamegraph", db.path, "-", "--vs-typical",
                           *(f"--{k}={v}" for k, v in ends.items()))
    boxes, blamed = read_flame_graph(picture), ask(pt2db, db, "blame", **ends)[0]
    assert [box.tip.rpartition(", ")[2] for box in boxes if box.path[-1] == "spin"] == ["typical 0 ns"] * 4
    whole, = (box for box in boxes if box.path[-1] == ("turn" if is_span else "handle"))
    assert int(re.search(r"typical (\d+) ns$", whole.tip)[1]) == pytest.approx(blamed.typical_elapsed, abs=1)
    assert 'fill="hsl(4,90%,68%)"/><text x="4" y="14">spin<' in picture


def test_all_threads_around_a_call(pt2db, db):
    call = shop.requests(db)[shop.LOCKED]
    (start, stop), = db.rows("SELECT call_time, return_time FROM calls WHERE id = ?", call)
    tracks = Timeline(pt2db.output("export", "perfetto", db.path, "-", "--around", call)).slices()
    assert len(tracks) >= 2 and sorted(each.call_id for track in tracks.values() for each in track) == [
        each.id for each in read_calls(db).values() if each.call_time <= stop and each.return_time >= start]


def test_time_on_a_cpu(pt2db, db):
    def total(*options):
        result = pt2db.run("export", "folded", db.path, "-", "--by=cpu-time", *options)
        assert result.returncode == 0 or "nothing ran" in result.stderr
        return sum(read_folded(result.stdout).values())

    assert total() == db.value("SELECT sum(return_time - call_time - off_cpu_time) FROM calls WHERE parent_id = 0")
    assert total() < 0.8 * db.value("SELECT sum(elapsed_time) FROM calls_view WHERE parent_id = 0")
    assert sum(total("--time", f"10%/{part}") for part in range(1, 11)) == pytest.approx(total(), rel=0.001)
