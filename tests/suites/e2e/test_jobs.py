"""The number of jobs changes nothing."""

import re
import tempfile
from pathlib import Path

import pytest

from tests.generators.shapes.repeat import repeat


@pytest.mark.parametrize("name", """bts-threads cpu-timeless cpu-wide cxx cyc fork-exec jit kernel-switch lost-aux
    missing-binary needle power snapshot-cpu thread-attach thread-timeless vm-guest-sideband""".split())
def test_every_byte_is_the_same(pt2db, cases, name):
    one, *others = (pt2db.convert(cases(name), f"-j{jobs}") for jobs in (1, 2, 5))
    assert one.value("SELECT count(*) FROM samples") > 100
    assert [other.path.read_bytes() == one.path.read_bytes() for other in others] == [True, True]


def test_also_on_tmpfs(pt2db, cases):
    """There, threads that write at once do so by mappings."""
    case = repeat(cases("noretcomp"), pt2db.scratch / "long", 10)
    one = pt2db.convert(case, "-j1")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        output = Path(folder, "out.db")
        pt2db.output("-j16", *case.args, case.input, output, cwd=case.folder)
        assert (output.read_bytes() == one.path.read_bytes()) is True


def test_timings_name_the_jobs_and_a_serial_part(pt2db, cases):
    summary = pt2db.convert(cases("cyc"), "-j3", "--timings").summary
    wall, serial = re.search(r"timings: wall ([\d.]+) ms, .*serial ([\d.]+) ms .*jobs 3,", summary).groups()
    assert 0 < float(serial) < float(wall)
