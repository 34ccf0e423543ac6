"""The brief names of functions, the lines that they are called from, and the names of system calls."""

import re
from pathlib import Path

import pytest

from tests import ROOT
from tests.suites.flavours import builds
from . import shop
from .pictures import changed_copy, read_flame_graph
from .test_queries import ask


@pytest.fixture
def db(pt2db, pytestconfig):
    return pt2db.convert(shop.shop_case(pytestconfig))


@builds("plain", "asan")
def test_a_brief_name_or_its_tail_finds_the_function(pt2db, db):
    assert [row.calls for row in ask(pt2db, db, "callers", function="handle")] == [shop.REQUESTS]
    assert sum(row.calls for row in ask(pt2db, db, "callers", function="leaf")) == 24
    assert sum(row.calls for row in ask(pt2db, db, "callers", function="leaf<3>")) == 1
    assert [row.calls for row in ask(pt2db, db, "callers", function="back::work")] == [300]
    result = pt2db.run("query", db.path, "callers", "function=work", "--format=csv")
    assert ",700," in result.stdout and "such as back::work and front::work" in result.stderr
    assert ask(pt2db, db, "annotate", function="lock_guard")
    assert "did you mean 'handle'?" in pt2db.run("query", db.path, "callers", "function=handel").stderr


def test_a_function_of_that_very_name_comes_first(pt2db, db):
    db.path = changed_copy(db, "UPDATE symbols SET name = 'work', raw_name = 'work' WHERE name = 'reply()'")
    assert [row.caller[:5] for row in ask(pt2db, db, "callers", function="work")] == ["turn("]


@builds("plain", "asan")
def test_tables_and_pictures_are_brief(pt2db, db):
    names = [line.split("  ")[-1] for line in pt2db.output("query", db.path, "functions", "limit=-1").splitlines()]
    assert {"handle", "spin", "front::work", "leaf<3>(int)", "leaf<4>(int)"} < set(names)
    assert len(set(names)) == len({row.function for row in ask(pt2db, db, "functions", limit=-1)}) + 1
    assert len(ask(pt2db, db, "functions", match="handle<")[0].function) > 500
    box, = (box for box in read_flame_graph(pt2db.output("export", "flamegraph", db.path, "-"))
            if box.path[-1] == "handle")
    assert box.tip.startswith("long handle<std::map<") and box.path[-2] == "turn"


@builds("plain", "asan")
def test_every_line_fits(pt2db, db):
    """Names that differ only deep within their brackets are long even when they are as brief as can be."""
    long = "'void f<' || replace(hex(zeroblob(150)), '0', '\u65e5') || id || '>(int)'"
    for path in db.path, changed_copy(db, f"UPDATE symbols SET name = {long} WHERE id > 0"):
        call = f"call={shop.requests(db)[shop.DEEP]}"
        for words in ["why-slow", call], ["blame", call], ["outliers"], ["woken-by"], ["functions"], ["interrupts"]:
            lines = pt2db.output("query", path, *words).splitlines()
            assert 60 < max(len(line) + line.count("\u65e5") for line in lines) <= 240, words
    line = pt2db.output("query", db.path, "why-slow", call).splitlines()[1]
    assert re.search(r"  handle( > descend)+ > \.\.\.( > descend)+ > \.\.\.$", line)


def test_a_path_loses_a_librarys_unnamed_functions_first(pt2db, db):
    def shown(*names):
        sql = "-- A path\n--\n-- Brief: path\nSELECT :path AS path"
        return pt2db.output("query", db.path, sql, "path=" + " > ".join(names)).splitlines()[1].split(" > ")

    unnamed = [f"libc.so.6+0x{number}000" for number in range(20)]
    assert shown("main", "unlock", *unnamed[:2], "[syscall]") == ["main", "unlock", *unnamed[:2], "[syscall]"]
    assert shown("main", "unlock", *unnamed, "[syscall]") == ["main", "unlock", "...", "[syscall]"]
    assert shown(*unnamed, "serve", *unnamed) == ["...", "serve", "...", unnamed[-1]]
    assert shown(*unnamed, *["recurse"] * 40).count("...") == 1


@pytest.mark.parametrize("options", [[], ["--survey"]])
def test_callers_by_line(pt2db, pytestconfig, options):
    db = pt2db.convert(shop.shop_case(pytestconfig), *options)
    rows = ask(pt2db, db, "callers", function="front::work", by="line")
    assert {(row.file, row.line, row.calls) for row in rows} == {
        ("/opt/demo/shop.cc", shop.line_of("FIRST SITE"), 300), ("/opt/demo/shop.cc", shop.line_of("SECOND SITE"), 100)}
    assert options or sum(row.total for row in rows) == ask(pt2db, db, "callers", function="front::work")[0].total
    through_a_stub, = ask(pt2db, db, "callers", function="poll", by="line")
    assert (through_a_stub.calls, through_a_stub.caller) == (shop.REQUESTS, "wait_for_customer(bool)")


def test_system_calls_are_named_by_their_numbers(pt2db, db):
    rows = ask(pt2db, db, "syscalls", by="syscall", limit=-1)
    names = {row.function: row.syscall for row in rows}
    assert [names[function] for function in ("poll", "read", "write", "clock_nanosleep", "syscall")] == [
        "poll", "read", "write", "clock_nanosleep", "getppid"]
    assert sum(row.calls for row in rows) == sum(row.calls for row in ask(pt2db, db, "syscalls", limit=-1))
    assert sum(row.calls for row in rows if row.syscall is None) <= 2


def test_system_calls_are_named_by_their_handlers(pt2db, cases):
    db = pt2db.convert(cases("kernel-switch"))
    wanted = {match[1] for row in cases("kernel-switch").walk
              if (match := re.fullmatch(r"__x64_sys_(\w+)(\+0x0)?", row["to_symbol"]))}
    named = {name for row in ask(pt2db, db, "syscalls", limit=-1) for name in (row.syscall or "").split(", ")}
    assert len(wanted) > 2 and named - {"", "?"} == wanted


@pytest.mark.parametrize("table, bits", [("X86_64", 64), ("I386", 32)])
def test_the_numbers_are_those_of_the_kernels_header(table, bits):
    source = (ROOT / "src/kernel/syscall_names.c").read_text()
    own, common = ("".join(re.findall(r'"(.*)"', re.search(rf"{name}\[] =(.*?);", source, re.S)[1])).split()
                   for name in (table, "COMMON"))
    ours = dict(enumerate(own)) | dict(enumerate(common, 424))
    header = Path(f"/usr/include/x86_64-linux-gnu/asm/unistd_{bits}.h").read_text()
    theirs = {int(number): name for name, number in re.findall(r"#define __NR_(\w+) (\d+)", header)}
    known = {number: name for number, name in theirs.items() if ours.get(number, "-") != "-"}
    assert len(known) > 350 and known.items() <= ours.items() and set(range(330)) & set(theirs) <= set(known)
