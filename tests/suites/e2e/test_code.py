"""Names, source lines, instructions and totals, against perf, binutils and sums over the frames."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest

from tests.tools.checker.perf import Perf
from tests.tools.checker.reader import unsigned


def tool(*command, text=None):
    return subprocess.run(command, input=text, check=True, text=True, stdout=subprocess.PIPE).stdout


def program_of(case):
    program, = (case.folder / "symfs/opt/demo").iterdir()
    return program


def instructions_in(db, program):
    """Rows of file offset, bytes, text, source line and the symbol's raw name.  A PIE's code is at its offset."""
    return db.rows(f"""
        SELECT s.sym_start + i.sym_offset, i.bytes, i.text, i.source_line_id, s.raw_name
        FROM instructions i JOIN symbols s ON s.id = i.symbol_id JOIN dsos d ON d.id = i.dso_id
        WHERE d.short_name = '{program.name}'""")


@pytest.mark.parametrize("name", ["thread-default", "tricks", "isa", "i386"])
def test_run_counts_are_the_tally_of_perfs_instruction_samples(pt2db, cases, name):
    case = cases(name)
    wanted = Counter(int(line, 16) for line in Perf(case, pt2db.scratch).script("--itrace=i1i", "-F", "ip"))
    got = {unsigned(ip): count for ip, count in pt2db.convert(case).rows(
        "SELECT ip, run_count FROM instructions WHERE run_count > 0")}
    assert sum(got.values()) == sum(thread["instructions"] for thread in case.threads.values())
    assert got == wanted


@pytest.mark.parametrize("name", ["cpu-wide", "fork-exec", "dlopen", "bts"])
def test_taken_counts_are_those_of_the_samples(pt2db, cases, name):
    db = pt2db.convert(cases(name))
    taken = "SELECT symbol_id, sym_offset, {} FROM {} GROUP BY 1, 2 ORDER BY 1, 2"
    wanted = db.rows(taken.format("count(*)", "samples WHERE branch_type AND NOT branch_type & 0x120"))
    assert wanted == db.rows(taken.format("sum(taken_count)", "instructions WHERE taken_count"))
    assert wanted == db.rows(taken.format("sum(count)", "branch_totals WHERE NOT branch_type & 0x120"))


def test_every_instruction_of_a_function_that_ran_is_listed_as_objdump_has_it(pt2db, cases):
    case = cases("needle")
    program, db = program_of(case), pt2db.convert(case)
    rows = instructions_in(db, program)
    listed = {int(at, 16): (bytes.fromhex(raw), text.split()) for at, raw, text in re.findall(
        r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)$", tool("objdump", "-dw", program), re.M)}
    sizes = {name: (int(at, 16), int(size, 16)) for at, size, name in re.findall(
        r"^(\w+) (\w+) [tT] (\S+)$", tool("nm", "-S", program), re.M)}
    ran = {name for *_, name in rows} & sizes.keys()
    assert {"main", "handle_request", "rehash", "wait_for_disk"} <= ran
    for name in ran:
        start, size = sizes[name]
        assert ({at: raw for at, raw, *_, its in rows if its == name}
                == {at: raw for at, (raw, _) in listed.items() if start <= at < start + size})

    bias, = db.rows("""SELECT ip - sym_start FROM instructions i JOIN symbols s ON s.id = i.symbol_id
                       WHERE name = 'main' AND sym_offset = 0""")[0]
    jumps = [(text, listed[at][1]) for at, _, text, *_ in rows
             if re.fullmatch(r"j\w+ \w+ <.*", " ".join(listed[at][1]))]
    assert len(jumps) > 10
    assert [text for text, _ in jumps] == [f"{words[0]} {int(words[1], 16) + bias:#x}" for _, words in jumps]


def test_lines_and_inline_chains_are_those_of_addr2line(pt2db, cases):
    case = cases("needle")
    program, db = program_of(case), pt2db.convert(case)
    lines = {row[0]: row[1:] for row in db.rows("SELECT id, file, line, function, inlined_at_id FROM source_lines")}
    rows, compared, inlined = instructions_in(db, program), 0, 0
    answers = tool("addr2line", "-afi", "-e", program, text="".join(f"{at:#x}\n" for at, *_ in rows))
    for (at, _, _, line_id, _), answer in zip(rows, re.split(r"^0x\w+\n", answers, flags=re.M)[1:], strict=True):
        wanted = [(file, int(line), function) for function, file, line in re.findall(r"(.*)\n(.*):([1-9]\d*)", answer)]
        got = []
        while line_id:
            *place, line_id = lines[line_id]
            got.append(tuple(place))
        assert got == wanted, f"at {at:#x}"
        compared, inlined = compared + bool(got), inlined + (len(got) > 1)
    assert compared > 150 and inlined


def test_no_source_leaves_out_only_the_lines(pt2db, cases):
    kept = "SELECT symbol_id, sym_offset, bytes, text, run_count FROM instructions"
    full, bare = (pt2db.convert(cases("needle"), *args) for args in ([], ["--no-source"]))
    assert bare.rows(kept) == full.rows(kept)
    assert full.rows("SELECT 1 FROM instructions WHERE line") and not bare.rows("SELECT 1 FROM instructions WHERE line")


def test_names_are_demangled_and_the_raw_ones_kept(pt2db, cases):
    rows = pt2db.convert(cases("cxx")).rows("SELECT raw_name, name FROM symbols WHERE raw_name GLOB '_Z*'")
    plain = [(raw.removesuffix("@plt"), name.removesuffix("@plt")) for raw, name in rows]
    assert ("_ZN3geo5TallypLERKNS_5ShapeE", "geo::Tally::operator+=(geo::Shape const&)") in plain
    assert [name for _, name in plain] == tool("c++filt", "-i", text="\n".join(raw for raw, _ in plain)).splitlines()


def test_a_stripped_program_keeps_its_functions(pt2db, cases, tmp_path):
    case = cases("needle")
    program = program_of(case)
    shutil.copytree(case.folder / "symfs", tmp_path / "symfs")
    tool("strip", tmp_path / "symfs/opt/demo" / program.name)
    totals = "SELECT name, calls, insn_count FROM function_totals JOIN symbols ON id = symbol_id"
    named, stripped = ({name: figures for name, *figures in pt2db.convert(case, *args).rows(totals)}
                       for args in ([], ["--symfs", tmp_path / "symfs"]))
    starts = {name: int(at, 16) for at, name in re.findall(r"^(\w+) T (\S+)$", tool("nm", program), re.M)}
    assert named["handle_request"][0] == 2000
    for name in ("handle_request", "rehash", "checksum", "main"):
        assert stripped[f"{program.name}+{starts[name]:#x}"] == named[name]


@pytest.mark.parametrize("name", ["cxx", "cyc", "tail-calls", "kernel-switch-kcore", "overflow"])
def test_function_totals_are_sums_over_frames_with_recursion_counted_once(pt2db, cases, name):
    db, wanted, open_frames = pt2db.convert(cases(name)), defaultdict(Counter), []
    for depth, symbol, own_time, *figures in db.execute("""
            SELECT depth, symbol_id, self_time, return_time - call_time, insn_count, cyc_count, off_cpu_time
            FROM calls c JOIN call_paths p ON p.id = call_path_id WHERE c.id > 0 ORDER BY c.id"""):
        del open_frames[depth:]
        elapsed, instructions, cycles, off_cpu = figures
        wanted[symbol].update(calls=1, self_time=own_time, self_insn_count=instructions, self_cyc_count=cycles)
        wanted[symbol]["max_time"] = max(wanted[symbol]["max_time"], elapsed)
        if open_frames:
            wanted[open_frames[-1]].subtract(self_insn_count=instructions, self_cyc_count=cycles)
        if symbol not in open_frames:
            wanted[symbol].update(total_time=elapsed, insn_count=instructions, cyc_count=cycles, off_cpu_time=off_cpu)
        open_frames.append(symbol)
    columns = """calls total_time self_time max_time off_cpu_time insn_count self_insn_count cyc_count
                 self_cyc_count""".split()
    got = {symbol: figures
           for symbol, *figures in db.rows(f"SELECT symbol_id, {', '.join(columns)} FROM function_totals")}
    assert got == {symbol: [sums[column] for column in columns] for symbol, sums in wanted.items()}
