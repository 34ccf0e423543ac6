"""The ready queries as methods, and sql(), beside plain SQLite."""

import inspect
import pydoc
import re
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy
import pandas
import pytest

import pt2db
from tests.suites.e2e.pictures import changed_copy
from tests.suites.e2e.test_queries import QUERIES
from tests.tools.checker.reader import unsigned
from .support import each_release, released_databases, rows_of

TYPES = {"text": {"category"}, "address": {"uint64", "UInt64"}, "%": {"float64"}, "ratio": {"float64"}}


def fields(path, heading):
    section = re.search(rf"^-- {heading}:\n((?:--   .*\n)*)", path.read_text(), re.M)
    return re.findall(r"^--   (\w+) \[(.*?)(, required)?] (.*)", section[1] if section else "", re.M)


def assert_answers(db, plain, path, values):
    """Returns the number of rows."""
    arguments = {name: values[name] for name, _, is_required, _ in fields(path, "Parameters") if is_required}
    frame = getattr(db, path.stem.replace("-", "_"))(*arguments.values())
    units = {name: unit for name, unit, _, _ in fields(path, "Columns")}
    wanted = [tuple(pytest.approx(value) if isinstance(value, float) else unsigned(value)
                    if value and unit == "address" else value for value, unit in zip(row, units.values()))
              for row in plain.execute(path.read_text(), defaultdict(lambda: None, arguments))]
    assert list(frame.columns) == list(units) and rows_of(frame) == wanted, path.stem
    for name, unit in units.items():
        assert frame[name].dtype.name in TYPES.get(unit, {"int64", "Int64"}), (path.stem, name)
    return len(frame)


def test_every_query_is_a_method_with_typed_columns(both):
    (db, plain), (other, _) = both("needle"), both("ptwrite")
    plain.execute("ATTACH ? AS other", (str(other.path),))
    slowest = db.slowest_calls("handle_request")
    values = {"function": "handle_request", "call": int(slowest.id[0]), "time": int(slowest.call_time[0]),
              "other": other, "other_call": int(slowest.id[9]), "from": "validate", "to": "insert"}
    empty = {path.stem for path in QUERIES if not assert_answers(db, plain, path, values)}
    assert "holes" in empty and empty <= {"holes", "woken-by"}


def test_addresses_in_the_kernel_are_unsigned(both):
    db, plain = both("kernel-task")
    assert assert_answers(db, plain, next(path for path in QUERIES if path.stem == "branch-bias"), {})
    assert db.branch_bias(limit=-1).address.max() > 1 << 63
    highest = db.sql("SELECT ip FROM samples WHERE id > 0").ip.max()
    assert highest > 1 << 63 and db.sql("SELECT count(*) AS n FROM samples WHERE ip = :ip", ip=highest).n[0] == (
        plain.value("SELECT count(*) FROM samples WHERE printf('%x', ip) = ?", f"{highest:x}")) > 0


def test_help_and_completion_come_from_the_headers(both):
    db, _ = both("demo")
    everything = pydoc.render_doc(db, renderer=pydoc.plaintext)
    for path in QUERIES:
        name, parameters = path.stem.replace("-", "_"), fields(path, "Parameters")
        method = getattr(db, name)
        assert name in dir(db) and f"{name}(self" in everything
        keywords = inspect.signature(method).parameters
        assert {key.rstrip("_"): each.default is each.empty for key, each in keywords.items()} == {
            key: bool(is_required) for key, _, is_required, _ in parameters}
        assert method.__doc__.startswith(path.read_text().splitlines()[0][3:]) and "Needs:" not in method.__doc__
        assert all(meaning in method.__doc__ for *_, meaning in parameters + fields(path, "Columns"))


def test_arguments_as_a_notebook_has_them(both, opened):
    db, plain = both("needle")
    assert rows_of(db.spans(from_="validate", to="insert")) == rows_of(db.query("spans", **{"from": "validate"},
                                                                                to="insert", limit=None))
    slow = db.slowest_calls("handle_request")
    row = slow[["id", "call_time"]].astype(float).iloc[0]
    assert rows_of(db.blame(row.id)) == rows_of(db.blame(str(slow.id[0])))
    assert len({tuple(db.call_tree(call=slow.id[0], min_elapsed=least).id)
                for least in (1000, 1000.2, "1us", timedelta(microseconds=1), numpy.timedelta64(1, "us"))}) == 1
    assert len(db.call_tree(call=slow.id[0], min_elapsed=1000)) < len(db.call_tree(slow.id[0]))
    assert rows_of(db.functions(inlined=False)) == rows_of(db.functions())

    date = datetime(2025, 3, 1, tzinfo=timezone.utc)
    moment = slow.call_time[0] + 5000
    dated = opened(changed_copy(plain, f"""DELETE FROM meta WHERE key LIKE 'wall_clock%'; INSERT INTO meta
        VALUES ('wall_clock_offset_ns', {int(date.timestamp()) * 10**9 - moment})"""))
    stack = rows_of(db.stack_at(moment))
    assert stack and stack == rows_of(dated.stack_at(date)) == rows_of(db.stack_at(float(moment)))


def test_refusals_and_remarks_are_the_programs(both, program, caplog):
    db, _ = both("needle", "--survey")
    for error, attempt, said in [
            (pt2db.Error, lambda: db.latency("handle_request"), "--function"),
            (pt2db.Error, lambda: db.callers("handle_reqeust"), "did you mean 'handle_request'"),
            (pt2db.UsageError, lambda: db.callers(fucntion="main"), "did you mean 'function'"),
            (pt2db.UsageError, db.callers, "needs function="), (pt2db.UsageError, lambda: db.query("x"), "outliers"),
            (TypeError, lambda: db.functions(5), "too many"), (AttributeError, lambda: db.absent, "absent")]:
        with pytest.raises(error, match=said):
            attempt()
    assert not caplog.messages
    said = program.run("query", db.path, "slowest-calls", "function=handle_request").stderr.splitlines()
    remarks = db.slowest_calls("handle_request").attrs["remarks"]
    assert said and said == caplog.messages == [f"pt2db: {remark}" for remark in remarks]
    for frame in (db.sql("SELECT count(*) FROM calls_view"), db.samples(), next(db.calls(batch_size=1))):
        assert frame.attrs["remarks"][0].startswith("this is a survey")
    assert db.sql("SELECT count(*) FROM function_totals").attrs["remarks"] == []


def test_sql_keeps_types_and_values(both):
    db, _ = both("demo")
    large = (1 << 62) + 1
    frame = db.sql("""SELECT :text AS a, :large AS a, :half AS b, x'00' AS c, -1 AS to_ip, 1 AS d, :span AS e
                      UNION ALL SELECT NULL, NULL, 1, NULL, NULL, 'one', :is_so""", text="007", is_so=numpy.True_,
                   large=numpy.int64(large), half=numpy.float32(0.5), span=pandas.Timedelta("2us"))
    assert rows_of(frame) == [("007", large, 0.5, b"\0", (1 << 64) - 1, 1, 2000), (None, None, 1, None, None, "one", 1)]
    assert [kind.name for kind in frame.dtypes] == "category Int64 float64 object UInt64 object int64".split()
    assert list(frame.columns) == "a a b c to_ip d e".split()
    assert db.sql("SELECT id, name FROM symbols WHERE 0").dtypes.to_dict() == {"id": "int64", "name": "category"}
    for value, said in [(numpy.array([1]), "one value"), ([1], "json_each"), (float(1 << 63), "too coarse"),
                        (datetime(2025, 3, 1), "not datetime")]:
        with pytest.raises(pt2db.UsageError, match=said):
            db.sql("SELECT :a", a=value)
    assert len(db.sql("SELECT id FROM calls WHERE id IN (SELECT value FROM json_each(:ids))", ids="[1, 2]")) == 2


@pytest.mark.parametrize("sql, said", [
    ("DELETE FROM meta", "readonly"), ("CREATE TEMP TABLE t (a)", "readonly"), ("PRAGMA user_version = 5", "readonly"),
    ("ATTACH 'new.db' AS new", "not authorized"), ("VACUUM INTO 'new.db'", "authoriz"),
    ("SELECT 1; SELECT 2", "one statement"), ("SELECT :absent", "absent"), ("SELECT absent FROM calls", "absent")])
def test_sql_only_reads(both, sql, said):
    db, _ = both("demo")
    before = db.path.read_bytes(), set(Path().rglob("*"))
    with pytest.raises(pt2db.Error, match=said):
        db.sql(sql)
    assert (db.path.read_bytes(), set(Path().rglob("*"))) == before


@each_release
def test_the_databases_of_releases_answer(pin, opened, tmp_path):
    for plain in released_databases(pin, tmp_path):
        db, before = opened(plain.path), plain.path.read_bytes()
        for path in QUERIES:
            if path.stem in ("summary", "functions"):
                assert assert_answers(db, plain, path, {})
        sql = "SELECT count(*), sum(suspended_time) FROM logical_calls"
        assert rows_of(db.sql(sql)) == plain.rows(sql) and "verdict" in repr(db)
        assert plain.path.read_bytes() == before
