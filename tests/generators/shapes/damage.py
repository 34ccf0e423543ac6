"""Finds the segments of a recording's trace, and overwrites bytes in them."""

from tests.generators.formats import perfdata as pd
from tests.generators.formats.packets import PSB

AUXTRACE_HEADER_SIZE = 48


def segments(data):
    """The file offsets from each PSB to the next, where both are in one buffer."""
    for record in pd.records(data):
        at = data.find(PSB, record.start + AUXTRACE_HEADER_SIZE, record.end) if record.kind == pd.AUXTRACE else -1
        while at >= 0 and (end := data.find(PSB, at + len(PSB), record.end)) >= 0:
            yield at, end
            at = end


def overwritten(data, at, damage):
    return data[:at] + damage + data[at + len(damage):]
