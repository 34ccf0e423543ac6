"""Each of the 20,000 or so allocations of one conversion fails in turn.  Most are SQLite's, for the schema."""

import pytest

from tests.suites.e2e.faults import NO_MEMORY, Trial

SHARES = 8


@pytest.mark.parametrize("share", range(SHARES))
def test_every_allocation(pt2db, cases, share):
    trial = Trial(pt2db, cases("needle"), "--time", "90%-100%", "perf.data")
    trial.fail_each("memory", trial.calls("memory")[share::SHARES], NO_MEMORY)
