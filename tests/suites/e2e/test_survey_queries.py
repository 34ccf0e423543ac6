"""On a survey, every query and export answers as on the whole, or says what is missing and how to get it."""

import csv
import io
import re
import shlex
from pathlib import Path

import pytest

from .surveys import id_in_whole

QUERIES = sorted(path.stem for path in (Path(__file__).parents[3] / "queries").glob("*.sql"))
# These read rows of `calls`.  Every other query must give the same bytes.
NEED_FRAMES = """blame call-tree diverge last-calls latency lines outliers slowest-calls spans stack-at summary why-slow
                 woken-by""".split()
FUNCTION = "function=handle_request"


@pytest.fixture
def whole(pt2db, cases):
    return pt2db.convert(cases("needle"))


@pytest.fixture
def survey(pt2db, cases):
    """Its name needs quotes in a shell."""
    db = pt2db.convert(cases("needle"), "--survey")
    db.path = db.path.rename(db.path.with_name("it's a survey.db"))
    return db


def ask(pt2db, db, *words):
    result = pt2db.run("query", "--format=csv", db.path, *words)
    result.rows = list(csv.DictReader(io.StringIO(result.stdout)))
    return result


def without(rows, *columns):
    return [{name: value for name, value in row.items() if name not in columns} for row in rows]


def run_suggested_zoom(pt2db, message):
    """Runs the command that a message ends with, as a shell would."""
    words = shlex.split(re.search(r"pt2db (zoom .* detail\.db)$", message, re.MULTILINE)[1])
    pt2db.output(*words, "-f")
    return pt2db.scratch / "detail.db"


def slowest(survey):
    return survey.value("SELECT id FROM calls_view WHERE symbol = 'handle_request' ORDER BY insn_count DESC LIMIT 1")


def test_queries_of_totals(pt2db, whole, survey):
    for name in set(QUERIES) - set(NEED_FRAMES):
        header = (Path(__file__).parents[3] / "queries" / f"{name}.sql").read_text()
        arguments = [FUNCTION] * ("[function, required]" in header) + [f"other={whole.path}"] * ("[database" in header)
        wanted, got = ask(pt2db, whole, name, *arguments), ask(pt2db, survey, name, *arguments)
        assert wanted.returncode == 0, wanted.stderr
        assert (without(got.rows, "sample_id"), got.stderr) == (without(wanted.rows, "sample_id"), wanted.stderr), name


def test_summary(pt2db, whole, survey):
    (wanted,), (got,) = ask(pt2db, whole, "summary").rows, ask(pt2db, survey, "summary").rows
    assert {name for name in got if got[name] != wanted[name]} == {"calls", "samples", "stored", "unstored_calls"}
    assert int(got["calls"]) + int(got["unstored_calls"]) == int(wanted["calls"]) and "10 us or more" in got["stored"]


def test_latency(pt2db, whole, survey):
    refused = ask(pt2db, survey, "latency", FUNCTION)
    assert refused.returncode == 1 and not refused.stdout and "lacks 1,997 of the 2,000" in refused.stderr
    words = shlex.split(re.search(r"pt2db (--survey.* all\.db)", refused.stderr)[1])
    pt2db.output(*words)
    again, wanted = (pt2db.output("query", path, "latency", FUNCTION) for path in ("all.db", whole.path))
    assert again == wanted
    assert ask(pt2db, survey, "latency", "function=main").rows == ask(pt2db, whole, "latency", "function=main").rows


def test_slowest_calls(pt2db, cases, whole):
    callee = whole.value("SELECT c.symbol FROM calls_view AS c JOIN calls_view AS p ON p.id = c.parent_id "
                         "WHERE p.symbol = 'handle_request' GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
    survey = pt2db.convert(cases("needle"), "--survey", "--function", callee)
    assert survey.value("SELECT count(*) FROM calls_view WHERE symbol = 'handle_request'") == 2000
    assert ask(pt2db, survey, "slowest-calls", FUNCTION).stderr == ask(pt2db, whole, "slowest-calls", FUNCTION).stderr
    survey = pt2db.convert(cases("needle"), "--survey")
    wanted, got = ask(pt2db, whole, "slowest-calls", FUNCTION, "limit=3"), ask(pt2db, survey, "slowest-calls", FUNCTION)
    assert without(got.rows, "id") == without(wanted.rows, "id")
    assert "left out 1,997 of 2,000 calls: 1,997 shorter than this survey's 10 us" in got.stderr


def test_short_ancestors_are_no_slowest_calls(pt2db, cases):
    """Those that are stored for the sake of a function within them are no fair choice."""
    whole = pt2db.convert(cases("cxx"), "--calls-only")
    caller, callee = whole.rows("""SELECT p.symbol, c.symbol
                                   FROM calls_view AS c JOIN calls_view AS p ON p.id = c.parent_id
        WHERE p.symbol IN (SELECT name FROM function_totals JOIN symbols ON id = symbol_id WHERE calls > 20)
        GROUP BY 1, 2 HAVING count(*) = 1 ORDER BY 1, 2 LIMIT 1""")[0]
    survey = pt2db.convert(cases("cxx"), "--survey=1s", "--function", callee)
    got = ask(pt2db, survey, "slowest-calls", f"function={caller}")
    assert survey.value("SELECT count(*) FROM calls_view WHERE symbol = ?", caller) and not got.rows
    assert "survey with --function" in got.stderr


@pytest.mark.parametrize("name", ["why-slow", "blame", "woken-by", "last-calls"])
def test_refusals(pt2db, whole, survey, name):
    refused = ask(pt2db, survey, name, *[f"call={slowest(survey)}"] * (name != "last-calls"))
    assert refused.returncode == 1 and not refused.stdout and "only calls of 10 us or more" in refused.stderr
    detail = run_suggested_zoom(pt2db, refused.stderr)
    if name == "last-calls":
        got, wanted = (list(csv.DictReader(io.StringIO(pt2db.output("query", "--format=csv", path, name))))
                       for path in (detail, whole.path))
        assert [row["function"] for row in got] == [row["function"] for row in wanted]


@pytest.mark.parametrize("name", ["lines", "diverge"])
def test_queries_of_branches_refuse(pt2db, survey, name):
    refused = ask(pt2db, survey, name, f"call={slowest(survey)}", *["other_call=1"] * (name == "diverge"))
    assert refused.returncode == 1 and not refused.stdout and "stores no branch" in refused.stderr
    run_suggested_zoom(pt2db, refused.stderr)


def test_bare_files_give_no_biased_rows(survey):
    for name, values in [("latency", {"function": "handle_request"}), ("why-slow", {"call": 1}), ("last-calls", {}),
                         ("blame", {"call": 1}), ("lines", {"call": 1}), ("spans", {"from": "insert", "to": "insert"})]:
        text = (Path(__file__).parents[3] / "queries" / f"{name}.sql").read_text()
        assert not survey.execute(text, dict.fromkeys(re.findall(r":(\w+)", text)) | values).fetchall()


def test_call_tree(pt2db, whole, survey):
    call = slowest(survey)
    wanted = ask(pt2db, whole, "call-tree", f"call={id_in_whole(whole, survey, call)}", "min_elapsed=10us")
    got = ask(pt2db, survey, "call-tree", f"call={call}")
    assert without(got.rows, "id") == [{**row, "frames_below": ""} for row in without(wanted.rows, "id")]
    run_suggested_zoom(pt2db, got.stderr)
    assert not ask(pt2db, survey, "call-tree", f"call={call}", "min_elapsed=10us").stderr


def test_stack_at(pt2db, whole, survey):
    time = whole.value("SELECT call_time FROM calls WHERE return_time - call_time BETWEEN 2 AND 999 "
                       "ORDER BY depth DESC "
                       "LIMIT 1") + 1
    wanted, got = ask(pt2db, whole, "stack-at", f"time={time}"), ask(pt2db, survey, "stack-at", f"time={time}")
    assert without(got.rows, "id") == [row for row in without(wanted.rows, "id") if int(row["elapsed"]) >= 10_000]
    zoomed = pt2db.output("query", "--format=csv", run_suggested_zoom(pt2db, got.stderr), "stack-at", f"time={time}")
    assert [row["function"] for row in csv.DictReader(io.StringIO(zoomed))] == [row["function"] for row in wanted.rows]


def test_own_sql(pt2db, whole, survey):
    for sql in "SELECT count(*) FROM calls_view", "SELECT avg(insn_count) FROM samples":
        assert "this is a survey" in ask(pt2db, survey, sql).stderr and not ask(pt2db, whole, sql).stderr
    assert not ask(pt2db, survey, "SELECT sum(calls) FROM function_totals").stderr


def test_exports(pt2db, whole, survey):
    def export(db, form, *options):
        result = pt2db.run("export", form, db.path, "-", *options)
        assert result.returncode == 0, result.stderr
        return result

    for form in "folded", "flamegraph":
        got = export(survey, form)
        assert got.stdout == export(whole, form).stdout and not got.stderr
    for options in ("folded", "--call", slowest(survey)), ("flamegraph", "--time", "10%/2"), ("perfetto", "--call", 1):
        run_suggested_zoom(pt2db, export(survey, *options).stderr)
    assert "only calls of 10 us or more" in export(survey, "perfetto").stderr
    assert not export(survey, "perfetto", "--min-ns", 10_000).stderr


def test_a_survey_says_what_to_ask_first(pt2db, cases):
    case = cases("needle")
    said = pt2db.run("--survey", "--symfs", case.folder / "symfs", case.folder / case.input, "my survey.db").stderr
    assert "rehash" in pt2db.output(*shlex.split(said.split("For the slow calls: pt2db ")[1]))
