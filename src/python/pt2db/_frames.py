"""Rows as a data frame with the right types.  No integer passes through a float, which would round times."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy
import pandas

# The columns of the schema that hold addresses.  SQLite has them signed.
ADDRESSES = frozenset({"ip", "to_ip", "from_ip", "fault_address", "vmcs"})
# Those that hold text in every relation that has them.
TEXT = frozenset("""arguments build_id cause comm comm_in comm_out command dso dso_short_name duration event field file
    found_at function host_or_guest key kind long_name meaning message name parent_dso_short_name parent_ip
    parent_symbol raw_name remedy root_dir short_name step symbol text to_dso_short_name to_symbol tracepoint type_name
    branch_type_name""".split())
UNIT_TYPES = {"text": str, "%": float, "ratio": float}


def _column(values: list[Any], unit: str) -> Any:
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


def unit_by_name(name: str) -> str:
    return "address" if name in ADDRESSES else "text" if name in TEXT or name.endswith("_hex") else ""


def _frame(names: Iterable[str], columns: Sequence[Any]) -> pandas.DataFrame:
    """Names may repeat."""
    return pandas.DataFrame(dict(enumerate(columns)), copy=False).set_axis(list(names), axis="columns")


def frame_of_rows(names: Sequence[str], rows: Sequence[Sequence[Any]], units: Mapping[str, str]) -> pandas.DataFrame:
    return _frame(names, [_column([row[at] for row in rows], units.get(name) or unit_by_name(name))
                          for at, name in enumerate(names)])


def frame_of_json(text: bytes, units: Mapping[str, str]) -> pandas.DataFrame:
    """Of what a ready query with these columns has printed."""
    rows = json.loads(text, object_hook=lambda row: tuple(map(row.__getitem__, units)))
    return frame_of_rows(list(units), rows, units)


def without_unused(columns: Sequence[pandas.Categorical]) -> list[pandas.Categorical]:
    """As remove_unused_categories(), without its sort.  They share their categories, and go on doing so."""
    categories = columns[0].categories
    is_used = numpy.zeros(len(categories) + 1, bool)   # the last is for the code -1, a missing name
    for column in columns:
        is_used[column.codes] = True
    codes = numpy.append(numpy.cumsum(is_used[:-1]) - 1, -1).astype(columns[0].codes.dtype)
    used = pandas.CategoricalDtype(categories[is_used[:-1]])
    return [pandas.Categorical.from_codes(codes[column.codes], dtype=used) for column in columns]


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
    names = filled[0].columns
    return _frame(names, [_joined_column([frame.iloc[:, at] for frame in filled]) for at in range(len(names))])


def stacked(batches: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Joins batches of the same columns, types and categories.  Unlike concat(), it never holds the rows twice."""
    buffers: dict[str, bytearray] = {}
    batch: Mapping[str, Any] = {}
    for batch in batches:
        for name, column in batch.items():
            buffers.setdefault(name, bytearray()).extend(getattr(column, "codes", column).data.cast("B"))
    columns: dict[str, Any] = {}
    # pandas compares two columns, such as symbol and to_symbol, only if they have the same categories.
    alike: dict[int, list[str]] = {}
    for name, last in batch.items():
        columns[name] = numpy.frombuffer(buffers.pop(name), getattr(last, "codes", last).dtype)
        if isinstance(last, pandas.Categorical):
            columns[name] = pandas.Categorical.from_codes(columns[name], dtype=last.dtype)
            alike.setdefault(id(last.categories), []).append(name)
    for names in alike.values():
        columns.update(zip(names, without_unused([columns[name] for name in names])))
    return columns
