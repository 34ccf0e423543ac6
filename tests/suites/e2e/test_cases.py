"""The checker, on every small case."""

import pytest

from tests.generators.cases import SCENARIOS, SMALL
from tests.suites.flavours import builds
from .support import assert_passes_checker

UNDER_ASAN = SCENARIOS + """bts-raw bts-snapshot bts-threads coroutines cxx cyc dlopen encodings fork-exec i386 lost-aux
    missing-binary needle overflow pipe ptwrite snapshot-cpu thread-attach thread-timeless tricks unwind vdso""".split()
UNDER_TSAN = """bts-threads cpu-wide cyc fork-exec jit kernel-switch-kcore missing-binary needle snapshot-cpu text-poke
    vm-guest-sideband""".split()


@pytest.mark.parametrize("name", SMALL)
def test_case(pt2db, cases, name):
    assert_passes_checker(pt2db, cases(name))


def test_patch_made_while_its_site_is_out_of_use(pt2db, cases):
    """With this seed a site changes when no other change is due, so nothing prompts a look at the time."""
    assert_passes_checker(pt2db, cases("text-poke", seed=3))


@builds("asan")
@pytest.mark.parametrize("name", UNDER_ASAN)
def test_memory_is_used_rightly(pt2db, cases, name):
    assert_passes_checker(pt2db, cases(name), groups=["branches"])


@builds("tsan")
@pytest.mark.parametrize("name", UNDER_TSAN)
def test_threads_do_not_race(pt2db, cases, name):
    assert_passes_checker(pt2db, cases(name), groups=["branches"], options=["-j4"])
