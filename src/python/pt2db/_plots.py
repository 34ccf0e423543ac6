"""Draws the rows of the queries `latency` and `call-tree` with matplotlib."""

import zlib
from typing import Any

import pandas

from ._errors import needing_extra

with needing_extra("plot"):
    from matplotlib import colormaps, pyplot, ticker
    from matplotlib.transforms import Bbox, TransformedBbox

# For all text from a recording: matplotlib would read what stands between dollars as a formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
WIDTH_INCHES, LEVEL_INCHES = 11, 0.28
NARROWEST_LABEL = 0.025   # as a share of the call
LONGEST_LABEL = 200
OUTSIDE_KINDS = ("syscall", "interrupt", "vm", "untraced")


def duration(ns: float, _position: object = None) -> str:
    size, unit = next((size, unit) for size, unit in ((1e9, "s"), (1e6, "ms"), (1e3, "us"), (1, "ns"))
                      if abs(ns) >= size or size == 1)
    return f"{float(f'{ns / size:.3g}'):g} {unit}"


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text[:LONGEST_LABEL])


def new_axes(height_inches: float) -> Any:
    return pyplot.subplots(figsize=(WIDTH_INCHES, height_inches), layout="constrained")[1]


def draw_latency(rows: pandas.DataFrame, function: str, axes: Any) -> Any:
    """Both axes are logarithmic, or the one slow call in thousands would not show."""
    axes = axes or new_axes(3.5)
    bars = rows[rows.measure == "below"]
    bounds = bars.elapsed.to_numpy(float)
    axes.bar(bounds / 2, bars.calls.to_numpy(int), bounds / 2, align="edge", log=True, edgecolor="white")
    marks = rows[rows.measure.isin(["p50", "p99", "max"])]
    for measure, elapsed, colour in zip(marks.measure, marks.elapsed, ("black", "tab:orange", "tab:red")):
        # Calls of 0 ns are in the bar below 1.
        axes.axvline(max(elapsed, 0.5), color=colour, linestyle="--", label=f"{measure} {duration(elapsed)}")
    axes.set(xscale="log", xlabel="elapsed", ylabel="calls", ylim=(0.5, None))
    axes.xaxis.set(major_formatter=duration, minor_formatter=ticker.NullFormatter(),
                   major_locator=ticker.FixedLocator([bounds[0] / 2, *bounds], nbins=12),
                   minor_locator=ticker.NullLocator())
    axes.set_title(f"{printable(function)}: {rows.calls[0]:,} calls", **AS_TEXT)
    axes.legend()
    return axes


def _colour(name: str, kind: str) -> Any:
    """As in a flame graph: by name, and blue outside the program."""
    shade = 0.2 + 0.3 * zlib.crc32(name.encode()) / 2**32
    return colormaps["Blues" if kind in OUTSIDE_KINDS else "Oranges"](shade)


def draw_call(rows: pandas.DataFrame, left_out: str, axes: Any) -> Any:
    levels, whole = int(rows.level.max()) + 1, max(int((rows.start + rows.elapsed).max()), 1)
    axes = axes or new_axes(1.2 + LEVEL_INCHES * levels)
    rows = rows.assign(function=[name[2 * level:] for name, level in zip(rows.function, rows.level)])
    for level, calls in rows.groupby("level"):
        axes.broken_barh(list(zip(calls.start, calls.elapsed)), (level, 0.94), linewidth=0.3, edgecolor="white",
                         facecolors=list(map(_colour, calls.function, calls.kind)))
    wide = rows[rows.elapsed >= NARROWEST_LABEL * whole]
    for name, start, elapsed, level in zip(wide.function, wide.start, wide.elapsed, wide.level):
        label = axes.text(start + whole / 400, level + 0.5, printable(name), va="center", fontsize=9, clip_on=True,
                          in_layout=False, **AS_TEXT)
        label.set_clip_box(TransformedBbox(Bbox.from_bounds(start, level, elapsed, 1), axes.transData))
    axes.set(xlim=(0, whole), ylim=(levels, 0), yticks=[], xlabel=f"since the call began; not drawn: {left_out}")
    axes.xaxis.set_major_formatter(duration)
    axes.set_title(f"Call {rows.id.iloc[0]}: {printable(rows.function.iloc[0])}", **AS_TEXT)
    return axes
