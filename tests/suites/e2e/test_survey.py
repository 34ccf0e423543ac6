"""A survey has the totals, errors, events and long frames of the whole conversion, whatever else is asked."""

import random

import pytest

from tests.generators.cases import SMALL
from tests.generators.shapes.damage import overwritten, segments
from tests.generators.shapes.scripted import PGD, Script, fup, sync, tnt
from tests.suites.flavours import builds
from .surveys import Whole, convert_in_pieces

THRESHOLDS = 0, 1, 150, 2000, 10_000, 1_000_000_000


@pytest.fixture
def rng(pytestconfig, request):
    return random.Random(f"{pytestconfig.getoption('seed')} {request.node.name}")


def some_function(db, rng):
    """One whose name is no other's short form."""
    return rng.choice(db.column("""SELECT name FROM function_totals JOIN symbols ON id = symbol_id
                                   WHERE name NOT GLOB '*[^a-z0-9_]*' AND calls > 1 AND NOT EXISTS (
                                       SELECT 1 FROM symbols AS other WHERE instr(other.name, '::' || symbols.name))""")
                      or ["main"])


@pytest.mark.parametrize("name", SMALL)
def test_every_case(pt2db, build, cases, rng, name):
    case, size = cases(name), rng.choice([0, 1, rng.randrange(2000, 20000), 1 << 24])
    whole = Whole(convert_in_pieces(pt2db, build, case, size, "--calls-only"))
    for threshold, function in (2000, None), (rng.choice(THRESHOLDS), some_function(whole.db, rng)):
        survey = convert_in_pieces(pt2db, build, case, size, f"--survey={threshold}", f"-j{rng.randint(1, 4)}",
                                   *(("--function", function) if function else ()))
        whole.assert_surveyed(survey, threshold, function)


@builds("plain", "asan")
@pytest.mark.parametrize("name, options", [
    ("needle", []), ("needle", ["--inlines"]), ("needle", ["--itrace=i1000ig8l4"]), ("needle", ["--itrace=Z"]),
    ("cpu-wide", ["--shard", "2/3"]), ("cpu-wide", ["--time", "10%-30%,60%-70%"]), ("cpu-wide", ["--cpu", "0"]),
    ("coroutines", ["--no-source"]), ("ptwrite", ["--itrace=e"]), ("power", ["--itrace=p"]), ("cyc", ["--itrace=q"])])
def test_with_other_options(pt2db, cases, name, options):
    case = cases(name)
    whole = Whole(pt2db.convert(case, "--calls-only", *options))
    whole.assert_surveyed(pt2db.convert(case, "--survey=1us", *options), 1000)


@pytest.mark.parametrize("name", ["coroutines-dense", "cxx", "fibers", "tail-calls", "tricks"])
def test_false_trace(pt2db, cases, rng, name):
    """Bits that are turned over lead the decoder astray, and so give the stack rules what no program does."""
    case = cases(name).copy_to(pt2db.scratch)
    data = case.data
    for start, end in segments(data):
        for at in (rng.randrange(start, end) for _ in range(1 + (end - start) // 400)):
            if data[at] > 8 and not data[at] & 1:
                data = overwritten(data, at, bytes([data[at] ^ 2]))
    case.input_files()[0].write_bytes(data)
    whole = Whole(pt2db.convert(case, "--calls-only"))
    assert whole.rows != Whole(pt2db.convert(cases(name), "--calls-only")).rows
    whole.assert_surveyed(pt2db.convert(case, "--survey=300"), 300)


def test_against_every_branch(pt2db, cases):
    """The other tests compare with --calls-only, which is quicker to read."""
    case = cases("ptwrite")
    Whole(pt2db.convert(case)).assert_surveyed(pt2db.convert(case, "--survey"), 10_000)


def test_an_inlined_function_by_name(pt2db, cases):
    case = cases("needle")
    name = pt2db.convert(case, "--survey").value("SELECT name FROM inlined_totals ORDER BY runs DESC LIMIT 1")
    assert f"'{name}' ran only inlined" in pt2db.convert(case, "--survey", "--function", name).summary
    whole = Whole(pt2db.convert(case, "--calls-only", f"--inlines={name}"))
    survey = pt2db.convert(case, "--survey", f"--inlines={name}", "--function", name)
    whole.assert_surveyed(survey, 10_000, name)
    assert survey.value("SELECT count(*) FROM calls WHERE kind = 'inline'") and "warning" not in survey.summary


@builds("plain", "tsan")
@pytest.mark.parametrize("name", ["cpu-wide", "coroutines"])
def test_the_same_file_for_any_jobs(pt2db, cases, name):
    files = {pt2db.convert(cases(name), "--survey=1us", "--function=malloc", f"-j{jobs}").path.read_bytes()
             for jobs in (1, 2, 5)}
    assert len(files) == 1


def test_a_call_from_a_stub(pt2db, tmp_path):
    """The stub's frame becomes that of its target only after it has had a child."""
    script = Script(tmp_path)
    at = script.run_app({"main": "jz 1f; 1: call __x86_indirect_thunk_rax; syscall",
                         "__x86_indirect_thunk_rax": "call helper; jmp real", "helper": "ret", "real": "ret"})
    script.trace(900, sync(100, fup(at["main"])) + tnt("111") + PGD)
    survey = pt2db.convert_with("--survey", *script.write())
    Whole(pt2db.convert_with(*script.write())).assert_surveyed(survey, 10_000)
    assert "main > real > helper" in survey.column("SELECT name FROM call_path_names")


@pytest.mark.parametrize("typed, ns", [("", 10_000), ("=2us", 2000), ("= 1.5 ms", 1_500_000), ("=7", 7), ("=0", 0),
                                       ("=3\u00b5s", 3000), ("=3\u03bcs", 3000), ("=0.25", 250_000_000)])
def test_durations(pt2db, cases, typed, ns):
    db = pt2db.convert(cases("tail-calls"), f"--survey{typed}")
    assert db.value("SELECT value FROM meta WHERE key = 'survey_threshold'") == ns


@pytest.mark.parametrize("options, message", [
    (["--survey=fast"], "expected a duration"), (["--survey=-1us"], "expected a duration"),
    (["--survey="], "expected a duration"), (["--survey", "10us"], "a duration is given as --survey=10us"),
    (["--function", "main"], "--function goes with --survey"), (["--survey", "--function", " "], "no name is given")])
def test_misuse(pt2db, options, message):
    result = pt2db.run(*options, "perf.data", "out.db")
    assert result.returncode == 2 and message in result.stderr


def test_a_name_that_matches_nothing(pt2db, cases):
    db = pt2db.convert(cases("needle"), "-q", "--survey", "--function", "handle_requets,main", "--function=[syscall]")
    assert db.summary == ("pt2db: warning: --function: no function that ran is called 'handle_requets'; did you mean "
                          "'handle_request'?\n")
