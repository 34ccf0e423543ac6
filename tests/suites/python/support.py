"""Frames as plain rows, and the databases that releases wrote."""

import contextlib

import pandas
import pytest

from tests import ROOT
from tests.tools.pin.pin import DATABASE, all_pins
from tests.tools.runners.program import open_database

each_release = pytest.mark.parametrize("pin", all_pins(), ids=lambda pin: pin.version)


def rows_of(frame):
    """With Python's own numbers, and None for what is missing."""
    return list(zip(*([None if value is pandas.NA or value != value else value for value in column.tolist()]
                      for _, column in frame.items())))


def released_databases(pin, folder):
    """Each with plain SQLite, reading as the current format.  Together they have rows in every relation."""
    pin.unpack(folder / "samples")
    shadows = ROOT / f"schema/shadows/format-{pin.interface['user_version']}.sql"
    for name in pin.interface["samples"]:
        with contextlib.closing(open_database(folder / "samples" / name / DATABASE)) as plain:
            plain.executescript(shadows.read_text() if shadows.exists() else "")
            yield plain
