"""samples() and calls() have the values of the views."""

import numpy
import pandas
import pytest

import pt2db
from tests.suites.e2e.pictures import changed_copy, with_hostile_names
from tests.suites.e2e.support import assert_same
from .support import each_release, released_databases, rows_of

TIMES = {"samples": "time", "calls": "call_time"}


def assert_has_the_rows(db, plain, relation, condition="1", **choices):
    """In every column of the relation and of its view.  Returns how many there are."""
    for source in (relation, f"{relation}_view"):
        cursor = plain.execute(f"""SELECT * FROM {source} WHERE id > 0
                                   AND id IN (SELECT id FROM {relation}_view WHERE {condition}) ORDER BY id""")
        renamed = {"calls": {"flags": "flag_bits"}, "calls_view": {"ip": "ip_hex"}}.get(source, {})
        names, rows = [renamed.get(column[0], column[0]) for column in cursor.description], cursor.fetchall()
        frame = getattr(db, relation)(names, **choices)
        assert list(frame.columns) == names and len(frame) == len(rows)
        for name, wanted in zip(names, zip(*rows)):
            kind = ("uint64" if name in ("ip", "to_ip") else
                    {str: "category", int: "int64", float: "float64"}[type(wanted[0])])
            got = frame[name].to_numpy().view("int64") if kind == "uint64" else frame[name]
            assert frame[name].dtype.name == kind, name
            assert_same(list(wanted), got.tolist(), f"{source}.{name}")
    return len(rows)


@pytest.mark.parametrize("name, options", [
    ("cyc-thresh", []), ("coroutines", []), ("kernel-switch", []), ("bts-kernel", []), ("vm-guest-sideband", []),
    ("pebs", ["--itrace=bxwpoIei200ig4l4"]), ("power-user", []), ("aux-sample", []), ("i386-debug", ["--inlines"]),
    ("fibers", ["--survey=1us"]), ("unwind", ["--calls-only"]), ("overflow", ["--shard=2/4"])])
def test_all_columns_equal_the_views(both, name, options):
    db, plain = both(name, *options)
    assert assert_has_the_rows(db, plain, "calls")
    assert_has_the_rows(db, plain, "samples")


@each_release
def test_the_databases_of_releases(pin, opened, tmp_path):
    for plain in released_databases(pin, tmp_path):
        db, (first, last) = opened(plain.path), plain.rows("SELECT min(time), max(time) FROM samples WHERE id > 0")[0]
        if plain.value("SELECT count(*) FROM samples") < 30000:
            assert assert_has_the_rows(db, plain, "samples") + assert_has_the_rows(db, plain, "calls")
        for relation, time in TIMES.items() if last else ():
            assert getattr(db, relation)("id", time=((first + last) // 2, None)).id.tolist() == plain.column(
                f"SELECT id FROM {relation} WHERE {time} >= ? ORDER BY id", (first + last) // 2)


@pytest.mark.parametrize("relation", TIMES)
def test_time_and_threads(both, cases, relation):
    db, plain = both("cpu-wide")
    one, other = sorted(cases("cpu-wide").threads)[1:4:2]
    times = plain.column(f"SELECT {TIMES[relation]} FROM {relation}_view WHERE tid = ? ORDER BY id", one)
    start, stop = times[len(times) // 3], times[len(times) // 2]
    within = f"{TIMES[relation]} BETWEEN {start} AND {stop}"
    assert assert_has_the_rows(db, plain, relation, f"{within} AND tid = {one}", time=(start, stop), tid=one)
    for condition, choices in [
            (within, {"time": [numpy.int64(start), float(stop)]}), (f"tid IN ({one}, {other})", {"tid": {one, other}}),
            (f"{TIMES[relation]} = {start}", {"time": (start, start)}), (f"tid = {one}", {"tid": numpy.int64(one)}),
            (f"{TIMES[relation]} <= {stop}", {"time": (None, stop)})]:
        wanted = plain.column(f"SELECT id FROM {relation}_view WHERE id > 0 AND {condition} ORDER BY id")
        assert wanted and getattr(db, relation)(["id"], **choices).id.tolist() == wanted
        batches = getattr(db, relation)(["id"], batch_size=1000, **choices)
        assert pandas.concat(batches).id.tolist() == wanted


@pytest.mark.parametrize("relation", TIMES)
def test_defaults_batches_and_no_rows(both, relation):
    db, plain = both("needle")
    read = getattr(db, relation)
    whole, batches = read(), list(read(batch_size=10007))
    of_view = [column[0] for column in plain.execute(f"SELECT * FROM {relation}_view").description]
    assert [name for name in whole if name in of_view] == of_view and set(whole) - set(of_view) <= {"ip", "to_ip"}
    assert set(whole.symbol.cat.categories) == {*whole.symbol, *whole.get("to_symbol", ())}
    assert "is outside the trace" in read(time=(1, 2)).attrs["remarks"][0] and not whole.attrs["remarks"]
    assert {len(batch) for batch in batches[:-1]} == {10007}
    again = pandas.concat(batches, ignore_index=True)
    assert list(map(str, again.dtypes)) == list(map(str, whole.dtypes))
    assert all(numpy.array_equal(again[name], whole[name]) for name in whole)
    for nothing in (read(time=(1, 2)), read(tid=[]), *read(time=(1, 2), batch_size=5)):
        assert nothing.empty and list(map(str, nothing.dtypes)) == list(map(str, whole.dtypes))
    whole.loc[0, "id"] = 7
    assert whole.id[0] == 7


def test_the_two_ends_of_a_branch_can_be_compared(both):
    db, plain = both("overflow", "--itrace=c")
    frame = db.samples(["symbol", "to_symbol"])
    assert set(frame.symbol) != set(frame.to_symbol) and (frame.symbol == frame.to_symbol).sum() == plain.value(
        "SELECT count(*) FROM samples_view WHERE id > 0 AND symbol = to_symbol")


def test_halves_are_rounded_as_in_the_view(both, opened):
    _, plain = both("needle")
    db = opened(changed_copy(plain, "UPDATE _calls SET insn_count = id, cyc_count = 200"))
    assert rows_of(db.calls(["IPC"])) == rows_of(db.sql("SELECT IPC FROM calls_view WHERE id > 0 ORDER BY id"))


def test_names_stay_as_they_are(both, opened):
    _, plain = both("needle")
    names = set(opened(with_hostile_names(plain)).calls(["symbol"]).symbol)
    assert {"\x1b[2Jred\nline\t", "=1+1", r"café \xff\xc3"} <= names


def test_mistakes_are_told_at_once(both):
    db, _ = both("demo")
    for choices, said in [({"columns": ["sybmol"]}, "no column 'sybmol'; it has .*symbol"), ({"columns": []}, "no col"),
                          ({"time": "10%-20%"}, "expected .start, stop."), ({"time": (2, 1)}, "in that order"),
                          ({"tid": 99}, "no thread with the tid 99"), ({"tid": "99"}, "expected a number")]:
        with pytest.raises(pt2db.Error, match=said):
            db.samples(batch_size=5, **choices)
    with pytest.raises(pt2db.UsageError, match="1 or more"):
        db.calls(batch_size=0)
    with pytest.raises(pt2db.Error, match="no timestamps"):
        both("bts-kernel")[0].calls(time=(0, 5))


@pytest.mark.parametrize("change", ["DELETE FROM _calls WHERE id = 5", "UPDATE _calls SET up = NULL WHERE id = 5",
                                    "UPDATE _calls SET up = 'x' WHERE id = 5", "DELETE FROM _call_runs WHERE id = 1",
                                    "UPDATE _calls SET group_id = 1e9 WHERE id = 5"])
def test_changed_storage_gives_no_shifted_rows(both, opened, change):
    with pytest.raises(pt2db.Error, match="changed.db: its table _call.* is damaged"):
        opened(changed_copy(both("demo")[1], change)).calls()
