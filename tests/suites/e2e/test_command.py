"""Options, exit codes, and what is left behind."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests import ROOT
from tests.suites.flavours import builds
from .support import assert_same, assert_whole, branches, samples

EARLIER = b"an earlier database"
# Root reads and writes anything, unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@pytest.fixture
def work(tmp_path, cases):
    """A folder that holds a sound perf.data and its symfs."""
    return cases("thread-timeless").copy_to(tmp_path).folder


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(pt2db, folder, args, naming, **options):
    """One clear line, status 1, and nothing in the folder made or changed."""
    before = snapshot(folder)
    result = pt2db.run("--symfs", "symfs", *args, cwd=folder, **{"seconds": 20, **options})
    assert result.returncode == 1
    assert re.fullmatch(f"pt2db: .*{naming}.*\n", result.stderr)
    assert result.stdout == ""
    assert snapshot(folder) == before


def test_version(pt2db):
    header = (ROOT / "src/base/version.h").read_text()
    assert pt2db.output("--version").split()[:2] == ["pt2db", re.search(r'PT2DB_VERSION "(.*)"', header)[1]]


def test_help_names_the_options(pt2db):
    assert set(re.findall(r"--[\w-]+", pt2db.output("--help"))) >= set("""
        --symfs --buildid-dir --vmlinux --kallsyms --itrace --time --cpu --pid --tid --comms --guestkallsyms
        --guestvmlinux --guestmount --guest-code --vm-time-correlation --force --jobs --quiet --strict --shard
        --calls-only --no-source""".split())


@builds("plain", "asan")
@pytest.mark.parametrize("words, naming", [
    ("", ""), ("perf.data", ""), ("perf.data out.db more", ""), ("info", ""), ("perf.data out.db --symfs", "symfs"),
    ("--no-such-option perf.data out.db", "no-such-option"), ("-j many perf.data out.db", "many"),
    ("--itrace=bY perf.data out.db", "Y"), ("--time soon perf.data out.db", "soon"),
    ("--cpu first perf.data out.db", "first"), ("--pid me perf.data out.db", "me"),
    ("--shard 5/4 perf.data out.db", "5/4"), ("--shard 0/4 perf.data out.db", "0/4")])
def test_wrong_usage(pt2db, work, words, naming):
    before = snapshot(work)
    result = pt2db.run(*words.split(), cwd=work)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr and naming in result.stderr
    assert snapshot(work) == before


BAD_INPUTS = {
    "absent": lambda path: None,
    "empty": Path.touch,
    "text": lambda path: path.write_text("This is not a recording.\n" * 20),
    "program": lambda path: shutil.copy("/bin/sh", path),
    "half-a-header": lambda path: path.write_bytes(path.with_name("perf.data").read_bytes()[:50]),
    "empty-folder": Path.mkdir,
}


@builds("plain", "asan")
@pytest.mark.parametrize("name", BAD_INPUTS)
def test_bad_input(pt2db, work, name):
    BAD_INPUTS[name](work / name)
    assert_refused(pt2db, work, [name, "out.db"], name)


def test_unreadable_input(pt2db, work):
    (work / "perf.data").chmod(0)
    result = pt2db.run("perf.data", "out.db", cwd=work, under=AS_A_USER)
    assert result.returncode == 1 and re.fullmatch("pt2db: .*perf.data.*Permission denied.*\n", result.stderr)
    assert not (work / "out.db").exists()


def test_unwritable_folder(pt2db, work):
    (work / "locked").mkdir(mode=0o555)
    assert_refused(pt2db, work, ["perf.data", "locked/out.db"], "locked.*Permission denied", under=AS_A_USER)


def test_absent_output_folder(pt2db, work):
    assert_refused(pt2db, work, ["perf.data", "absent/out.db"], "absent")


@builds("plain", "asan")
def test_output_is_replaced_only_by_force(pt2db, work):
    (work / "out.db").write_bytes(EARLIER)
    assert_refused(pt2db, work, ["perf.data", "out.db"], "out.db.*-f")
    pt2db.output("-f", "--symfs", "symfs", "perf.data", "out.db", cwd=work)
    assert (work / "out.db").read_bytes().startswith(b"SQLite format 3\0")


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_output_is_never_the_input(pt2db, work, link):
    output = "other-name" if link else "perf.data"
    if link:
        link(work / "perf.data", work / output)
    assert_refused(pt2db, work, ["-f", "perf.data", output], output)


@pytest.mark.parametrize("room", [0, 4096, 300_000])
def test_no_room_keeps_the_earlier_output(pt2db, work, room):
    (work / "out.db").write_bytes(EARLIER)
    assert_refused(pt2db, work, ["-f", "perf.data", "out.db"], "File too large", under=["prlimit", f"--fsize={room}"])


def test_strict_fails_only_on_holes(pt2db, cases):
    for name, status in (("thread-timeless", 0), ("overflow", 3)):
        case, output = cases(name), pt2db.scratch / f"{name}.db"
        assert pt2db.run("--strict", *case.args, case.input, output, cwd=case.folder).returncode == status
        assert output.exists()


def test_quiet(pt2db, cases):
    assert pt2db.convert(cases("thread-timeless"), "-q").summary == ""


def test_summary_gives_each_loss_and_its_remedy(pt2db, cases):
    summary = pt2db.convert(cases("missing-binary")).summary
    assert "plugin2.so" in summary and "--symfs" in summary
    assert len(summary.splitlines()) < 20
    assert not set(summary) & set("\r\x1b"), "a progress bar belongs on a terminal"


@pytest.mark.parametrize("option", ["--calls-only", "--itrace=cw"])
def test_summary_tells_branches_without_a_row_from_samples(pt2db, cases, option):
    whole, part = pt2db.convert(cases("power")), pt2db.convert(cases("power"), option)
    rowless = len(branches(whole)) - len(branches(part))
    others = len(samples(part)) - len(branches(part))
    assert re.search(rf" {rowless:,} branches in totals only, {others:,} (other )?samples,", part.summary)


def test_progress_bar_is_drawn_on_a_terminal_and_erased(pt2db, work):
    on_terminal = ["sh", "-c", 'TERM=xterm script -qec "$*" /dev/null', "sh"]
    screen = pt2db.output("--symfs", "symfs", "perf.data", "out.db", under=on_terminal, cwd=work)
    assert re.search(r"\[[#-]+\] +\d+% .*\x1b\[Kout.db: ", screen, re.DOTALL)


@builds("plain", "asan")
@pytest.mark.parametrize("name", ["pipe", "cpu-wide"])
def test_standard_input(pt2db, cases, name):
    case = cases(name)
    db = pt2db.convert_with(*case.args, "-", cwd=case.folder, input=case.data)
    assert_whole(case, db)
    assert_same(samples(pt2db.convert(case)), samples(db))


def test_empty_standard_input(pt2db, work):
    assert_refused(pt2db, work, ["-", "out.db"], "", input=b"")


def test_meta_describes_the_recording(pt2db, cases):
    case = cases("thread-timeless")
    values = "\n".join(map(str, pt2db.convert(case).column("SELECT value FROM meta")))
    for fact in (case.truth["command"], "softpt CPU", pt2db.output("--version").split()[1]):
        assert fact in values
