"""Queries and pictures of inlined functions, against ledger.cc's own counts, addr2line and a plain conversion."""

import re
import shlex
from types import SimpleNamespace

import pytest

from .ledger import RUNS, case_maker
from .pictures import Timeline, changed_copy, read_folded
from .test_inlined_totals import DIGEST, POST, listing
from .test_queries import ask, of, read_calls, stack

ROUNDS = 2 * sum(5 + key % 40 for key in range(300))   # of digest's loop, in both threads


@pytest.fixture
def case(pytestconfig):
    return case_maker(pytestconfig)(cyc=True, tick=20_000)   # so that interrupts fall in inlined code


@pytest.fixture
def plain(pt2db, case):
    return pt2db.convert(case)


@pytest.fixture
def framed(pt2db, case):
    return pt2db.convert(case, "--inlines")


def test_functions_lists_each_once(pt2db, case, plain):
    def listed(db, **arguments):
        return sorted((row.function, row.calls, row.inlined)
                      for row in ask(pt2db, db, "functions", match="ledger::", limit=-1, **arguments))

    enter = ("enter(ledger::Page<int, long>&, int)", RUNS, None)
    inlined = [(POST, RUNS, "totals"), (DIGEST, RUNS, "totals"), ("ledger::settle()", 2, "totals")]
    assert listed(plain) == [enter]
    assert listed(plain, inlined="yes") == [enter, *inlined]
    assert listed(pt2db.convert(case, "--inlines=ledger::digest"), inlined="only") == [
        inlined[0], (DIGEST, RUNS, "frames"), inlined[2]]
    sourceless = pt2db.convert(case, "--no-source")
    assert "--no-source" in pt2db.run("query", sourceless.path, "functions", "inlined=yes").stderr


@pytest.mark.parametrize("name", ["ledger::digest", POST])
def test_a_question_about_calls_names_an_option_that_works(pt2db, case, plain, name):
    for query in "latency", "slowest-calls", "callers", "callees", "ipc":
        result = pt2db.run("query", plain.path, query, f"function={name}")
        assert result.returncode == 1 and f"no calls here: {RUNS}, with" in result.stderr
    db = pt2db.convert(case, *shlex.split(re.search("--inlines=.*", result.stderr)[0]))
    assert ask(pt2db, db, "latency", function=name)[0].calls == RUNS
    assert "inlined" not in pt2db.run("query", db.path, "latency", f"function={name}").stderr


def test_a_mistyped_name_gets_a_suggestion(pt2db, plain):
    assert "did you mean 'ledger::digest'?" in pt2db.run("query", plain.path, "loops", "function=ledger::digets").stderr


def test_a_function_with_real_calls_too_says_what_they_lack(pt2db, plain):
    path = changed_copy(plain, f"UPDATE symbols SET name = '{DIGEST}' WHERE name = 'store(long)'")
    result = pt2db.run("query", path, "callers", f"function={DIGEST}")
    assert result.returncode == 0 and "enter" in result.stdout and "--inlines=" in result.stderr


@pytest.mark.parametrize("options", [[], ["--inlines"]], ids=["plain", "framed"])
def test_questions_about_instructions(pt2db, case, options):
    db = pt2db.convert(case, *options)
    for name, word in ("ledger::digest", "digest"), (POST, "post"):
        wanted = {ip: count for ip, count, chain in listing(db, case) if word in chain}
        rows = ask(pt2db, db, "annotate", function=name)
        assert {row.address: row.runs for row in rows} == wanted and rows[0].symbol.startswith("enter(")
        assert {row.address for row in ask(pt2db, db, "branch-bias", function=name)} == {
            row.address for row in rows if row.taken is not None and row.runs}
        assert ask(pt2db, db, "loops", function=name)[0].jumps_back == ROUNDS - RUNS
        assert sum(row.never_ran for row in ask(pt2db, db, "coverage", function=name)) == sum(
            not row.runs and "nop" not in row.instruction for row in rows)


def test_lines_that_may_be_of_a_namesake_are_remarked_on(pt2db, plain):
    """As without mangled names, where a source line has only the last part of one."""
    script = """UPDATE _source_functions SET name = 'run' WHERE name GLOB '*::digest(*';
                UPDATE inlined_totals SET name = 'a::run' WHERE name GLOB '*::digest(*';"""
    alone = SimpleNamespace(path=changed_copy(plain, script))
    assert ask(pt2db, alone, "loops", function="a::run")[0].jumps_back == ROUNDS - RUNS
    assert pt2db.run("query", alone.path, "loops", "function=a::run").stderr == ""
    shared = changed_copy(plain, script + "UPDATE inlined_totals SET name = 'b::run' WHERE name GLOB '*::settle(*'")
    assert "only as run, like b::run" in pt2db.run("query", shared, "loops", "function=a::run").stderr


def test_questions_about_frames(pt2db, framed):
    slowest = ask(pt2db, framed, "slowest-calls", function=POST)[0]
    assert [(row.caller, row.calls) for row in ask(pt2db, framed, "callers", function=DIGEST)] == [(POST, RUNS)]
    assert {(DIGEST, RUNS), ("store(long)", RUNS)} <= {
        (row.callee, row.calls) for row in ask(pt2db, framed, "callees", function=POST)}
    assert [(row.kind, row.function.strip()) for row in ask(pt2db, framed, "call-tree", call=slowest.id)
            if row.kind != "interrupt"] == [("inline", POST), ("call", "store(long)"), ("inline", DIGEST)]

    longest = max(of(read_calls(framed), DIGEST), key=lambda call: (not call.children, call.insn_count, call.elapsed))
    first = ask(pt2db, framed, "why-slow", call=longest.parent_id)[0]
    assert (first.cause, first.call_path) == ("code", f"{POST} > {DIGEST}")
    assert [row.id for row in ask(pt2db, framed, "stack-at", time=longest.return_time - 1, tid=longest.tid)] == [
        frame.id for frame in reversed(stack(longest))]


def test_system_calls_and_interrupts_go_by_the_real_function(pt2db, plain, framed):
    assert framed.value("""SELECT count(*) FROM calls c JOIN calls p ON p.id = c.parent_id
                           WHERE c.kind = 'interrupt' AND p.kind = 'inline'""")
    for query in "syscalls", "interrupts":
        assert len({frozenset(tuple(vars(row).values()) for row in ask(pt2db, db, query, limit=-1))
                    for db in (plain, framed)}) == 1
    assert any("ledger::settle() > usleep" in row.call_path for row in ask(pt2db, framed, "off-cpu"))


def test_compare_warns_of_unlike_conversions(pt2db, plain, framed):
    def said(other):
        return pt2db.run("query", plain.path, "compare", f"other={other}").stderr

    assert "the same --inlines" in said(framed.path)
    assert "different releases" in said(changed_copy(plain, "UPDATE meta SET value = '0' WHERE key = 'pt2db_version'"))
    assert said(plain.path) == "pt2db: no function differs\n"


@pytest.mark.parametrize("options", [[], ["--itrace=Zb"]], ids=["timed", "timeless"])
def test_pictures(pt2db, case, options):
    db = pt2db.convert(case, "--inlines", *options)
    call = of(read_calls(db), POST)[7]

    def export(format, *choices):
        return pt2db.output("export", format, db.path, "-", "--call", call.id, *choices)

    stacks = read_folded(export("folded", "--by=instructions"))
    assert {(POST, DIGEST), (POST, "store(long)")} <= stacks.keys() and sum(stacks.values()) == call.insn_count
    assert not re.search(r'hsl\(\d{3}[^>]*><text[^>]*>ledger', export("flamegraph", "--by=instructions")), "it is blue"
    slices, = Timeline(export("perfetto")).slices().values()
    assert [each.call_id for each in slices] == list(range(call.id, call.last_descendant_id + 1))
    assert slices[0].end - slices[0].start == (call.branch_count if options else call.elapsed)
