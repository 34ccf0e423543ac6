"""convert(), open() and zoom(): options, the progress bar, losses, errors and interrupts."""

import gc
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
import warnings
from datetime import timedelta
from pathlib import Path

import numpy
import pytest

import pt2db
from tests import ROOT
from tests.suites.e2e.pictures import changed_copy
from tests.suites.e2e.support import assert_whole, frames, samples
from tests.tools.runners.process import Limited
from tests.tools.runners.program import open_database


@pytest.fixture
def convert(cases):
    def convert_case(name, database="out.db", **options):
        folder = cases(name).folder
        return pt2db.convert(folder / "perf.data", database, symfs=folder / "symfs", **options)
    return convert_case


def test_the_example_finds_each_needle(convert, cases):
    survey = convert("needle", "survey.db", survey="10us")
    slow, found = survey.outliers(), []
    for call in slow.id[:3]:
        detail = survey.zoom(call)
        found.append(detail.blame(call=detail.zoomed_call).call_path[0])
        assert f"Call {detail.zoomed_call}: " in detail.flamegraph().svg
        assert detail.flamegraph(tid=None) == detail.flamegraph(detail.zoomed_call) == detail.flamegraph()
        assert "All calls: " in detail.flamegraph(call=None).svg
    for needle in cases("needle").truth["needles"]:
        assert sum(needle["function"] in path for path in found) == 1
    assert survey.zoomed_call is None


def test_the_package_has_the_programs_version(program):
    assert program.output("--version").split() == ["pt2db", pt2db.__version__]


def test_keywords_are_the_programs_options(convert, program, cases):
    case = cases("cpu-wide")
    whole = program.convert(case)
    every_frame = frames(whole)
    assert_whole(case, open_database(convert("cpu-wide").path))
    tids = sorted(case.threads)[1:3]
    start, stop = (whole.value(f"SELECT time FROM samples WHERE id = {at}") for at in (20000, 90000))
    for options, words in [
            ({"tid": numpy.array(tids), "calls_only": True, "strict": False, "cpu": None},
             [f"--tid={tids[0]},{tids[1]}", "--calls-only"]),
            ({"time": (numpy.int64(start), stop)}, [f"--time={start // 10**9}.{start % 10**9:09},"
                                                    f"{stop // 10**9}.{stop % 10**9:09}"]),
            ({"time": "10%-20%", "jobs": 1}, ["--time=10%-20%"]), ({"shard": (2, 3)}, ["--shard=2/3"]),
            ({"survey": timedelta(microseconds=3), "function": ["malloc", "free"]},
             ["--survey=3us", "--function=malloc,free"]),
            ({"survey": 2500.4}, ["--survey=2500"]), ({"args": "-C 1 --itrace=cr"}, ["--cpu=1", "--itrace=cr"])]:
        got, wanted = open_database(convert("cpu-wide", force=True, **options).path), program.convert(case, *words)
        assert frames(got) == frames(wanted) != every_frame and samples(got) == samples(wanted), options


@pytest.mark.parametrize("name", ["-f", "info", "a b?#%41.db", "~/out.db", "caf\udce9"])
def test_any_name_is_a_path(program, cases, name):
    shutil.copy(cases("needle").folder / "perf.data", "-q")
    db = pt2db.convert("-q", name, symfs=cases("needle").folder / "symfs")
    assert db.path == Path(name).expanduser().absolute() and db.path.is_file()
    os.chdir("tmp")
    assert len(db.calls(["id"])) == db.summary().calls[0] > 0 and "Nothing was lost" in db._repr_html_()


def test_the_bar_is_for_notebooks_and_terminals(convert, capsys, monkeypatch):
    convert("needle")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    convert("needle", force=True, quiet=True)
    assert capsys.readouterr() == ("", "")
    convert("needle", force=True)
    _, first, *_, last = capsys.readouterr().err.split("\r")
    assert first.startswith("[") and "samples" in first and "\033" not in first
    assert last.split() == ["[" + "#" * 24 + "]", "100%"] and last.endswith("\n")


def test_a_zoom_without_a_path_lasts_as_long_as_its_object(convert):
    survey = convert("needle", survey=True, function=["validate", "insert"])
    span = survey.spans("validate", "insert").iloc[0]
    batches = survey.zoom(span.id).calls(batch_size=10)
    gc.collect()
    assert len(list(Path("tmp").iterdir())) == 1 and len(next(batches)) == 10
    del batches
    with pytest.raises(pt2db.Error, match="no call"):
        survey.zoom(10**9)
    gc.collect()
    assert not list(Path("tmp").iterdir())

    kept = survey.zoom(span.id, "span.db", until=span.until)
    assert kept.blame(kept.zoomed_call, until=kept.zoomed_until).elapsed[0] == span.elapsed
    assert f"until {kept.zoomed_until}: " in kept.flamegraph().svg
    times = survey.zoom(time=(span.call_time, span.call_time + 1000)).samples(["time"]).time
    assert span.call_time == times.min() < times.max() <= span.call_time + 1000
    del kept
    assert Path("span.db").exists()


def test_holes_warn_once_and_come_first(convert, program):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        db = convert("overflow")
        db.functions(), db.calls(), db.sql("SELECT 1"), db.flamegraph()
        shown = repr(db), db._repr_html_()
    warning, = caught
    holes = open_database(db.path).value("SELECT count(*) FROM errors WHERE kind = 'overflow'")
    assert (warning.category, warning.filename) == (pt2db.HolesWarning, __file__)
    assert f"out.db is incomplete ({holes} overflow" in str(warning.message)
    for text in shown:
        assert text.index(f"Lost: {holes} overflow") < text.index("remedy") < text.index("Intel PT")
    with pytest.warns(pt2db.HolesWarning):
        pt2db.open("out.db")
    with pytest.raises(pt2db.HolesError, match="strict.db is written"):
        convert("overflow", "strict.db", strict=True)
    assert Path("strict.db").exists()


def test_the_programs_errors_and_warnings(convert, program, caplog):
    with pytest.raises(pt2db.Error) as raised:
        pt2db.convert("absent.data", "out.db")
    assert f"pt2db: {raised.value}\n" == program.run(program.scratch / "absent.data", "out.db").stderr
    assert raised.value.status == 1 and not caplog.messages
    for options, said in [({"symf_s": 1}, "unknown option --symf-s"), ({"survey": "soon"}, "expected a duration"),
                          ({"tid": []}, "tid is empty"), ({"time": 5}, "expected .start, stop."),
                          ({"survey": 0.001}, "ns, not seconds"), ({"jobs": [1, 2]}, "jobs takes one value"),
                          ({"function": iter(["main"])}, "expected one number or text")]:
        with pytest.raises(pt2db.UsageError, match=said):
            convert("needle", **options)
    convert("needle", survey=True, function="absent")
    assert len(caplog.messages) == 1 and "absent" in caplog.text
    with pytest.raises(pt2db.Error, match="out.db.* exists"):
        convert("needle")


def test_what_cannot_be_opened(both, cases, program):
    _, plain = both("needle")
    Path("empty.db").touch()
    for path, said in [("absent.db", "No such file"), (cases("needle").folder / "perf.data", "not a database"),
                       ("empty.db", "not a database that pt2db wrote"), ("tmp", "not a regular file"),
                       (changed_copy(plain, "PRAGMA user_version = 99"), "has format 99")]:
        with pytest.raises(pt2db.Error, match=f"{path}: {said}"):
            pt2db.open(path)
    assert not Path("absent.db").exists()


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


def test_programs_that_will_not_do(both, program, monkeypatch):
    _, plain = both("needle")
    with pytest.raises(pt2db.ProgramNotFound, match="old is not a working pt2db of version 0.3 or later"):
        pt2db.convert("perf.data", "out.db", program=script("old", "echo Usage: pt2db query"))
    newer = script("newer", f'case "$*" in *--help*) exec {program.path} "$@";; esac')
    with pytest.raises(pt2db.Error, match="has format 3, and this Python package reads up to 2"):
        pt2db.open(changed_copy(plain, "PRAGMA user_version = 3"), program=newer)
    with pytest.raises(pt2db.Error, match="was ended by a signal: Killed"):
        pt2db.open(plain.path, program=script("killed", f'case "$*" in *--help*) exec {program.path} "$@";; esac\n'
                                                        "kill -9 $$"))
    monkeypatch.setenv("PATH", "/nonexistent")
    for attempt in (lambda: pt2db.open(plain.path), lambda: pt2db.convert("perf.data", "out.db")):
        with pytest.raises(pt2db.ProgramNotFound, match="pt2db is not on PATH"):
            attempt()
    assert len(pt2db.open(plain.path, program=program.path).functions()) == 20


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def python_running(code):
    """It has a group of its own, and Python's usual answer to SIGINT."""
    start = "import pt2db, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    return Limited([sys.executable, "-B", "-c", start + code], 120, None, stdout=subprocess.PIPE, text=True,
                   stderr=subprocess.PIPE, env={**os.environ, "PYTHONPATH": str(ROOT / "src/python"), "TMPDIR": "tmp"})


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_child_stops_with_python_and_leaves_nothing(cases, number):
    """The recording is a pipe that stalls halfway, and only Python gets the signal."""
    os.mkfifo("perf.data")
    before = set(Path().rglob("*"))
    with python_running("pt2db.convert('perf.data', 'out.db')") as python, open("perf.data", "wb", 0) as pipe:
        pipe.write(cases("pipe").data[:len(cases("pipe").data) // 2])
        child, = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().split()
        python.send_signal(number)
        said = python.communicate()[1]
        assert number == signal.SIGKILL or said.endswith("KeyboardInterrupt\n") and has_ended(child)
        wait_for(lambda: has_ended(child))
    assert set(Path().rglob("*")) == before


def test_an_interrupt_stops_endless_sql(both):
    _, plain = both("demo")
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with python_running(f"db = pt2db.open({str(plain.path)!r}); signal.signal(signal.SIGALRM, "
                        f"signal.default_int_handler); signal.alarm(1); db.sql({endless!r})") as python:
        assert python.communicate()[1].endswith("KeyboardInterrupt\n")


def test_a_database_outlasts_its_process_and_its_file(both):
    db, plain = both("demo")
    with python_running(f"import pickle; print(pickle.loads({pickle.dumps(db)!r}).summary().calls[0])") as python:
        assert int(python.communicate()[0]) == plain.value("SELECT count(*) FROM calls WHERE id > 0")
    db.path.unlink()
    assert "No such file" in repr(db) and "Nothing was lost" not in db._repr_html_()
