"""An allocation fails at each place in each library and each command."""

import gzip
import lzma

import pytest

from tests.generators.formats import perfdata as pd
from tests.suites.e2e.faults import NO_MEMORY, NO_SPACE, OUTPUT, Trial
from tests.suites.fuzz.seeds import as_pipe


def fail_each_place(trial):
    trial.fail_each("memory", trial.calls_from_each_place("memory"), NO_MEMORY)


def test_a_directory_with_a_kcore(pt2db, cases):
    fail_each_place(Trial(pt2db, cases("kernel-switch-kcore"), "perf.data"))


def test_compressed_records_and_binaries_and_a_jitdump(pt2db, cases, tmp_path):
    case = cases("jit").copy_to(tmp_path)
    head, records = as_pipe(case.data)
    (case.folder / "perf.data").write_bytes(head + pd.compressed(pd.zstd_frame([records])))
    for name, pack in (("jitvm", gzip.compress), ("cruncher", lzma.compress),
                       ("libtoy.so", lambda image: pd.zstd_frame([image]))):
        path, = case.folder.glob(f"symfs/usr/*/{name}")
        path.write_bytes(pack(path.read_bytes()))
    fail_each_place(Trial(pt2db, case, "perf.data"))


@pytest.mark.parametrize("command", ["info", "dump"])
def test_looking_inside(pt2db, cases, command):
    case = cases("kernel-switch-kcore")
    fail_each_place(Trial(pt2db, case, command=[command, *case.args * (command == "info"), case.input]))


@pytest.mark.parametrize("words", [["functions"], ["--format=json", "SELECT * FROM symbols"]])
def test_query(pt2db, cases, words):
    case = cases("kernel-switch")
    fail_each_place(Trial(pt2db, case, command=["query", pt2db.convert(case).path, *words]))


@pytest.mark.parametrize("format", ["flamegraph", "perfetto"])
def test_export(pt2db, cases, format):
    case = cases("kernel-switch")
    trial = Trial(pt2db, case, command=["export", format, "-f", pt2db.convert(case).path, OUTPUT])
    fail_each_place(trial)
    trial.fail_each("disk", trial.calls("disk"), NO_SPACE)
