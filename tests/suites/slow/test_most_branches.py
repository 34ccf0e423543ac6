"""The limit on distinct branches, which takes some 6 GB of memory to reach."""

import array

from tests.generators.formats import packets
from tests.suites.e2e.test_command import assert_refused
from tests.suites.e2e.test_limits import record_program

MOST_BRANCHES, BETWEEN_PSBS = 1 << 25, 4096


def test_too_many_distinct_branches(pt2db, tmp_path):
    """With --itrace=q no code is needed: each TIP to a new address is a new branch."""
    trace, tips = bytearray(), bytearray(packets.ip(packets.TIP, packets.LOW_32, 0) * BETWEEN_PSBS)
    for first in range(1, MOST_BRANCHES + BETWEEN_PSBS, BETWEEN_PSBS):
        addresses = array.array("I", range(first, first + BETWEEN_PSBS)).tobytes()
        for byte in range(4):
            tips[1 + byte::5] = addresses[byte::4]
        trace += packets.PSB + packets.mode_exec(64) + packets.ip(packets.FUP, packets.LOW_32, first) + packets.PSBEND
        trace += tips
    folder = tmp_path / "case"
    record_program(folder, b"", trace)
    assert_refused(pt2db, folder, ["--itrace=qb", "perf.data", "out.db"], "distinct branches.*--shard", seconds=1200)
