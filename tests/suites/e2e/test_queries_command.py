"""`pt2db query` itself: its listing, arguments, formats and refusals."""

import csv
import io
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.generators.formats import perfdata
from tests.suites.flavours import builds
from tests.tools.runners.process import output_of
from .test_queries import QUERIES, ask

pytestmark = builds("plain", "asan")


@pytest.fixture
def db(pt2db, cases):
    return pt2db.convert(cases("needle"))


def refusal(pt2db, status, *args):
    result = pt2db.run("query", *args)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1), result.stderr
    return result.stderr


def test_listing_and_help(pt2db, db):
    listing = pt2db.output("query", db.path)
    assert [line.split()[0] for line in listing.split("\n\n")[0].splitlines()] == [path.stem for path in QUERIES]
    assert "why-slow call=ID" in listing and listing in pt2db.output("query", "--help")
    described = pt2db.output("query", "why-slow", "--help")
    assert "extra [ns]" in described and described == pt2db.output("query", db.path, "why-slow", "-h")
    for path in QUERIES:
        comment, sql = re.split(r"\n(?!--)", path.read_text(), maxsplit=1)
        for remark in re.findall(r"[\w-]+", "".join(re.findall(r"^-- Remarks: (.*)", comment, re.M))):
            sql += re.sub(r"--.*|'[^']*'|:_database\b", "", (path.parent / f"remarks/{remark}.sql").read_text())
        declared = re.findall(r"--   (\w+) \[(?!database)", comment.split("Columns:")[0])
        assert set(declared) == set(re.findall(r":([a-z_]+)", re.sub(r"--.*|'[^']*'", "", sql))), path.name
        assert not re.search(r"\b_[a-z]", sql), f"{path.name} reads storage"


@pytest.mark.parametrize("words", [["out.db"], ["my runs/out.db"], ["out.db", "SELECT 1"]])
def test_help_without_a_named_query_is_the_general_one(pt2db, words):
    assert pt2db.output("query", *words, "--help").startswith("Usage: pt2db query")


def test_mistakes(pt2db, db):
    for status, words, said in [
            (2, "slowest-call", "did you mean 'slowest-calls'?"), (2, "why", "did you mean 'why-slow'?"),
            (2, "whyslow --help", "did you mean 'why-slow'?"), (2, "xyzzy", "for a list"),
            (2, "callers", "needs function="), (2, "callers main", "function=main"),
            (2, "callers fucntion=main", "did you mean 'function'?"), (2, "summary limit=1", "no parameter 'limit'"),
            (2, "functions limit=ten", "whole number"), (2, "functions by=size", "self|total"),
            (2, "stack-at time=noon", "expected a time"), (2, "stack-at time=99999999999999s", "expected a time"),
            (2, "why-slow call=1 min_share=x", "expected a number"), (2, "functions --format xml", "csv or json"),
            (2, "functions --format", "csv or json"), (2, "functions --fast", "--fast"),
            (1, "callers function=Handle_reqeust", "did you mean 'handle_request'?"),
            (1, "callers function=for_disk", "did you mean 'wait_for_disk'?"),
            (1, "callers function=x'OR'1'='1", "no function"), (1, "why-slow call=999999999", "no call has"),
            (1, "compare other=absent.db", "absent.db: No such file")]:
        assert said in refusal(pt2db, status, db.path, *words.split())
    assert "did you mean 'name'?" in refusal(pt2db, 2, db.path, "SELECT :name", "nane=1")
    assert "expected a database" in refusal(pt2db, 2)


def test_a_call_may_be_given_in_hexadecimal(pt2db, db):
    assert ask(pt2db, db, "call-tree", call="0x1f")[0].id == 31


def test_free_sql_binds_its_arguments(pt2db, db):
    row, = ask(pt2db, db, "SELECT :a a, @b b, $c c, :d d, :e e, x'00ff' f, 1e999 g", a=-7, b="0xffffffffffffffff",
               c=1.5, d="'); DROP TABLE meta; --")
    assert vars(row) == {"a": -7, "b": -1, "c": 1.5, "d": "'); DROP TABLE meta; --", "e": None, "f": "00ff", "g": None}
    assert pt2db.output("query", db.path, QUERIES[0].read_text(), "function=main") == pt2db.output(
        "query", db.path, QUERIES[0].stem, "function=main")


def test_free_sql_only_reads(pt2db, db):
    before, files = db.path.read_bytes(), sorted(pt2db.scratch.iterdir())
    for sql in ("DELETE FROM meta", "CREATE TEMP TABLE t (a)", "PRAGMA user_version = 9", "PRAGMA journal_mode = wal",
                "ATTACH 'new.db' AS new", "VACUUM INTO 'new.db'", "SELECT load_extension('./absent')",
                "SELECT 1; SELECT 2", "SELECT nothing", "/* only a comment */"):
        refusal(pt2db, 1, db.path, sql)
    assert (db.path.read_bytes(), sorted(pt2db.scratch.iterdir())) == (before, files)


def test_formats(pt2db, db):
    sql = "SELECT '日本' name, 1500000 self_time, 2000000001 time, 255 ip UNION ALL SELECT 'abcde', -20, NULL, -1"
    assert pt2db.output("query", db.path, sql).splitlines() == [
        "name   self_time         time                  ip",
        "日本     1.50 ms  2.000000001                0xff",
        "abcde     -20 ns               0xffffffffffffffff"]
    assert pt2db.output("query", db.path, sql, "--format", "csv").splitlines() == [
        "name,self_time,time,ip", "日本,1500000,2000000001,255", "abcde,-20,,-1"]
    assert [pt2db.output("query", db.path, "SELECT 1 a WHERE 0", f"--format={name}")
            for name in ("table", "csv", "json")] == ["", "a\n", "[]\n"]
    assert len(pt2db.output("query", db.path, "SELECT id FROM calls LIMIT 25000").splitlines()) == 25001
    assert re.search(r"^markers +2,000$", pt2db.output("query", db.path, "summary"), re.M)


def test_hostile_names_stay_text(pt2db, cases):
    names = {"validate": b"</text><script>", "insert": b"=1+1", "write_log": b'a,"b";\'c\\',
             "rehash": b"\x1b[2J\n\xc2\x9b", "find_slot": b"bad\xff\xc0", "roll": b"@SUM(A1)"}
    shown = {"</text><script>", "=1+1", 'a,"b";\'c\\', r"\x1b[2J\x0a\xc2\x9b", r"bad\xff\xc0", "@SUM(A1)"}
    case = cases("needle").copy_to(pt2db.scratch)
    binary, = (path for path in case.folder.rglob("needle") if path.is_file())
    for old, new in names.items():
        output_of("objcopy", "--redefine-sym", f"{old}={'Q' * len(new)}", binary)
        binary.write_bytes(binary.read_bytes().replace(b"Q" * len(new) + b"\0", new + b"\0"))
    db = pt2db.convert(case)
    table, as_csv, as_json = (pt2db.output("query", db.path, "functions", "limit=-1", "--format", name)
                              for name in ("table", "csv", "json"))
    assert all(text.isascii() and text.replace("\n", "").isprintable() for text in (table, as_csv, as_json))
    assert shown <= {line.split()[-1] for line in table.splitlines()}
    assert shown <= {row["function"] for row in json.loads(as_json)}
    assert {"'" + name if name[0] in "=@" else name for name in shown} <= {
        row["function"] for row in csv.DictReader(io.StringIO(as_csv))}
    assert ask(pt2db, db, "callers", function="=1+1")[0].calls in (2000, 6000)
    assert r"'\x1b[2J\x0a" in refusal(pt2db, 1, db.path, "callers", "function=[2J")


def test_refuses_what_is_not_ours(pt2db, cases, db):
    folder = pt2db.scratch
    os.mkfifo(folder / "fifo")
    (folder / "empty").touch()
    (folder / "short").write_bytes(db.path.read_bytes()[:20000])
    for name, pragma in (("foreign", "application_id = 7"), ("newer", "user_version = 1000")):
        with closing(sqlite3.connect(shutil.copy(db.path, folder / name))) as changed:
            changed.execute(f"PRAGMA {pragma}")
    for path, said in (("fifo", "not a regular file"), ("home", "not a regular file"), (":memory:", "No such file"),
                       ("empty", "not a database that pt2db wrote"), ("foreign", "not a database that pt2db wrote"),
                       ("newer", "has format 1000"), ("short", "database disk image is malformed"),
                       (cases("needle").folder / "perf.data", "not a database; if it is a recording")):
        assert f"{path}: {said}" in refusal(pt2db, 1, path, "summary")
        assert f"{path}: {said}" in refusal(pt2db, 1, db.path, "compare", f"other={path}")


def test_spaces_around_a_number_or_its_unit(pt2db, db):
    clean = ask(pt2db, db, "call-tree", call=1, depth=9, min_elapsed="20us")
    assert clean != ask(pt2db, db, "call-tree", call=1, depth=9)
    for elapsed in " 20 us ", "20\u00b5s", "20000\r":
        assert ask(pt2db, db, "call-tree", call=" 1", depth="9 ", min_elapsed=elapsed) == clean


@pytest.mark.parametrize("depth", [2, 3, 15])
def test_long_paths(pt2db, cases, depth):
    """SQLite's own limit is about 500 bytes, of the full path."""
    case, folder = cases("thread-timeless"), pt2db.scratch.joinpath(*["d" * 200] * depth)
    recording, path = case.copy_to(folder).folder / "perf.data", folder / ("n" * 250)
    pt2db.output("--symfs", case.folder / "symfs", recording, path)
    short = pt2db.convert(case).path
    for words in (lambda db: ["query", db, "functions"], lambda db: ["export", "folded", db, "-"],
                  lambda db: ["query", short, "compare", f"other={db}"]):
        assert pt2db.output(*words(path)) == pt2db.output(*words(path.name), cwd=folder) == pt2db.output(*words(short))
    pt2db.output("export", "folded", path, folder / "out.txt")
    assert (folder / "out.txt").read_text() == pt2db.output("export", "folded", short, "-")
    assert str(recording) in pt2db.output("info", recording)
    assert refusal(pt2db, 1, folder / "absent.db", "summary").endswith("absent.db: No such file or directory\n")


def test_a_reloaded_dump_gets_a_remedy(pt2db, cases):
    db, copy = pt2db.convert(cases("thread-timeless"), "--calls-only"), pt2db.scratch / "reloaded.db"
    output_of("sqlite3", copy, input=output_of("sqlite3", db.path, ".dump").encode())
    remedy = re.search(r"as after \.dump.*: (PRAGMA.*)", refusal(pt2db, 1, copy, "summary"))[1]
    assert f"user_version = {db.value('PRAGMA user_version')};" in remedy
    output_of("sqlite3", copy, remedy)
    for query in "summary", "functions":
        assert pt2db.output("query", copy, query) == pt2db.output("query", db.path, query)


@pytest.mark.parametrize("unknown", ["_source_lines SET line = 0", "_source_files SET path = ''"])
def test_an_unknown_line_is_null(pt2db, db, unknown):
    """A compiler gives line 0 to code that comes from no one line."""
    def sources():
        return [{row.source for row in ask(pt2db, db, query, **arguments)} for query, arguments in [
            ("annotate", {"function": "main"}), ("branch-bias", {}), ("coverage", {"limit": -1}), ("loops", {})]]

    assert all(found - {None} for found in sources())
    output_of("sqlite3", db.path, f"UPDATE {unknown}")
    assert sources() == [{None}] * 4


def traceless(folder):
    recording = perfdata.PerfFile([perfdata.Event("cycles", 0, 0, perfdata.S_IP, [])])
    recording.number_events(1, 1)
    recording.add(perfdata.record(perfdata.FINISHED_ROUND))
    (folder / "plain.data").write_bytes(recording.contents())
    return folder / "plain.data"


TIMELESS = {"latency": "no timestamps", "stack-at": "no timestamps", "off-cpu": "no timestamps",
            "ipc": "no cycle counts", "markers": "no PTWRITE", "spans": "no timestamps", "woken-by": "no timestamps"}


@pytest.mark.parametrize("name, args, reasons", [
    ("thread-timeless", [], TIMELESS), ("bts", [], TIMELESS),
    ("needle", ["--calls-only"], {"lines": "not all stored", "diverge": "not all stored"}),
    (None, [], {path.stem: "no Intel PT or BTS trace" for path in QUERIES if path.stem not in ("summary", "holes")})])
def test_an_answer_or_a_reason(pt2db, cases, db, name, args, reasons):
    other, db = db, pt2db.convert(cases(name), *args) if name else pt2db.convert_with(traceless(pt2db.scratch))
    call, time = db.rows("SELECT max(id), max(call_time) FROM calls_view WHERE symbol = 'main'")[0]
    required = {"function": "main", "call": call or 1, "time": time or 1, "other": other.path, "other_call": call or 1,
                "from": "main", "to": "exit"}
    for path in QUERIES:
        words = [f"{name}={required[name]}" for name in re.findall(r"(\w+) \[\w+, required]", path.read_text())]
        if path.stem in reasons:
            assert reasons[path.stem] in refusal(pt2db, 1, db.path, path.stem, *words)
        else:
            result = pt2db.run("query", db.path, path.stem, *words)
            assert result.returncode == 0, result.stderr
            may_be_empty = path.stem in ("holes", "syscalls", "interrupts", "compare", "diverge", "outliers", "spans")
            assert result.stdout or (result.stderr and may_be_empty), path.stem
            assert args or not re.search(r"\d [num]?s\b", result.stdout), f"{path.stem} shows a time"


def test_the_catalog_has_the_headers_and_the_shadows(pt2db):
    catalog = json.loads(pt2db.output("query", "--help", "--format", "json"))
    assert [(query["name"], query["help"]) for query in catalog["queries"]] == [
        (path.stem, re.findall(r"^-- ?(.*)", re.split(r"\n(?!--)", path.read_text())[0], re.M)) for path in QUERIES]
    assert catalog["shadows"] == {path.stem: path.read_text().splitlines()
                                  for path in QUERIES[0].parents[1].glob("schema/shadows/*.sql")}
