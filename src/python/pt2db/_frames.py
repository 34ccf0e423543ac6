"""Rows as a data frame with the right types.  No integer passes through a float, which would round times."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy
import pandas

# The columns of the schema that hold addresses.  SQLite has them signed.
ADDRESSES = frozenset({"ip", "to_ip", "from_ip", "fault_address", "vmcs"})
UNIT_TYPES = {"text": str, "%": float, "ratio": float}


def _column(values: Sequence[Any], unit: str) -> Any:
    """The unit is that of a query's header.  It decides the type where the values do not."""
    found = set(map(type, values))
    has_nulls = type(None) in found
    types = found - {type(None)} or {UNIT_TYPES.get(unit, int)}
    if types == {str}:
        return pandas.Categorical(values, sorted(set(values) - {None}))
    if types == {int} and UNIT_TYPES.get(unit) is not float:
        whole = numpy.array([value or 0 for value in values] if has_nulls else values, numpy.int64)
        typed = whole.view(numpy.uint64) if unit == "address" else whole
        if not has_nulls:
            return typed
        return pandas.arrays.IntegerArray(typed, numpy.array([value is None for value in values]))
    return numpy.array(values, float if types <= {int, float} else object)


def frame_of_rows(names: Sequence[str], rows: Sequence[Sequence[Any]], units: Mapping[str, str]) -> pandas.DataFrame:
    """Names may repeat."""
    columns = {at: _column([row[at] for row in rows], units.get(name, "address" if name in ADDRESSES else ""))
               for at, name in enumerate(names)}
    return pandas.DataFrame(columns, copy=False).set_axis(list(names), axis="columns")


def frame_of_json(text: bytes, units: Mapping[str, str]) -> pandas.DataFrame:
    """Of what a ready query with these columns has printed."""
    rows = json.loads(text, object_hook=lambda row: tuple(map(row.__getitem__, units)))
    return frame_of_rows(list(units), rows, units)


def without_unused(names: "pandas.Categorical") -> "pandas.Categorical":
    """As remove_unused_categories(), without its sort."""
    is_used = numpy.zeros(len(names.categories) + 1, bool)   # the last is for the code -1, a missing name
    is_used[names.codes] = True
    codes = numpy.append(numpy.cumsum(is_used[:-1]) - 1, -1).astype(names.codes.dtype)
    return pandas.Categorical.from_codes(codes[names.codes], names.categories[is_used[:-1]])


def _joined_column(parts: Sequence[Any]) -> Any:
    """A part without a value could not tell its type, so it takes that of another."""
    typed = [part for part in parts if part.notna().any()] or parts[:1]
    if all(isinstance(part.dtype, pandas.CategoricalDtype) for part in typed):
        names = [part.array if part.notna().any() else pandas.Categorical([None] * len(part), dtype=typed[0].dtype)
                 for part in parts]
        return pandas.api.types.union_categoricals(names, sort_categories=True)
    return pandas.concat(parts, ignore_index=True)


def joined(frames: Sequence[Any]) -> pandas.DataFrame:
    """As concat(), but names stay categories.  All have the same columns."""
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    columns = {at: _joined_column([frame.iloc[:, at] for frame in filled]) for at in range(filled[0].shape[1])}
    return pandas.DataFrame(columns, copy=False).set_axis(filled[0].columns, axis="columns")


def stacked(batches: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Joins batches of the same columns, types and categories.  Unlike concat(), it never holds the rows twice."""
    buffers: dict[str, bytearray] = {}
    batch: Mapping[str, Any] = {}
    for batch in batches:
        for name, column in batch.items():
            buffers.setdefault(name, bytearray()).extend(getattr(column, "codes", column).data.cast("B"))
    columns = {}
    for name, last in batch.items():
        values: Any = numpy.frombuffer(buffers.pop(name), getattr(last, "codes", last).dtype)
        is_names = isinstance(last, pandas.Categorical)
        columns[name] = without_unused(pandas.Categorical.from_codes(values, dtype=last.dtype)) if is_names else values
    return columns
