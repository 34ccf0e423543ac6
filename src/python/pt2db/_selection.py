"""What `Database.samples()` and `Database.calls()` were asked for, and the batches of rows that answer it."""

import numbers
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy

from ._bulk import Batch, id_ranges
from ._connection import Connection
from ._errors import Error, UsageError
from ._frames import ADDRESSES
from ._thin_rows import Relation
from ._words import is_several, nanoseconds

TimeRange = tuple[float | None, float | None]
Tids = int | Collection[int]
LATEST = (1 << 63) - 1
NO_ROWS = (1, 0)   # as a range of ids


def _window(time: TimeRange) -> tuple[int, int]:
    if is_several(time) and len(time) == 2:
        start, stop = (usual if end is None else nanoseconds(end) for end, usual in zip(time, (0, LATEST)))
        if start is not None and stop is not None and start <= stop:
            return min(max(start, 0), LATEST), min(max(stop, -1), LATEST)
    raise UsageError(f"time={time!r}: expected (start, stop), in ns of perf time and in that order; None is no limit")


def _thread_ids(connection: Connection, tid: Any) -> list[int]:
    wanted = list(tid) if is_several(tid) else [tid]
    if not all(isinstance(each, numbers.Real) for each in wanted):
        raise UsageError(f"tid={tid!r}: expected a number, or several")
    tids = set(wanted)
    found = [row for row in connection.execute("SELECT id, tid FROM threads WHERE id > 0") if row[1] in tids]
    if missing := tids - {known for _, known in found}:
        raise Error(f"{connection.path}: has no thread with the tid {min(missing)}")
    return [thread_id for thread_id, _ in found]


def _column_names(connection: Connection, relation: Relation, columns: Sequence[str] | None) -> list[str]:
    if columns is None:
        of_view = connection.columns_of(f"{relation.name}_view")
        return [name for shown in of_view for name in dict.fromkeys([shown.removesuffix("_hex"), shown])
                if name in relation.columns]   # a later release may add to the view
    names = list(columns) if is_several(columns) else [str(columns)]
    for name in names or [""]:
        if name not in relation.columns:
            raise UsageError(f"{relation.name} has no column {name!r}; it has {', '.join(sorted(relation.columns))}")
    return names


class Selection:
    def __init__(self, connection: Connection, relation: Relation, columns: Sequence[str] | None,
                 time: TimeRange | None, tid: Tids | None) -> None:
        self.relation, self.names = relation, _column_names(connection, relation, columns)
        self.window = None if time is None else _window(time)
        self.thread_ids = None if tid is None else _thread_ids(connection, tid)
        if self.window and not connection.meta("has_time"):
            raise Error(f"{connection.path}: the trace has no timestamps, so time= cannot choose a part of it")
        first, last = connection.meta("first_time"), connection.meta("last_time")
        is_outside = self.window and last and (self.window[0] > last or self.window[1] < first)
        self.remarks = [f"time={time!r} is outside the trace, which covers {first} to {last} ns"] if is_outside else []

    def _spans(self, connection: Connection, size: int) -> list[tuple[int, int]]:
        """Ranges of ids that hold all the rows wanted, as far as an index tells."""
        first, last = 1, self.relation.last_id(connection)
        if self.thread_ids is not None and self.relation.name == "calls":
            first, last = connection.execute(f"""
                SELECT coalesce(min((SELECT min(id) FROM _calls WHERE group_id = g.id)), 1),
                       coalesce(max((SELECT max(id) FROM _calls WHERE group_id = g.id)), 0)
                FROM _call_groups AS g WHERE thread_id IN ({", ".join(map(str, self.thread_ids))})""").fetchone()
        if not self.window or connection.format == 1 and self.relation.name == "calls":
            return [(first, last)]
        timed = connection.execute(f"""SELECT min(id), max(id + more) FROM {self.relation.tables[1]}
                                       WHERE time BETWEEN ? AND ? GROUP BY id / ? ORDER BY 1""", (*self.window, size))
        return [(max(first, start), min(last, end)) for start, end in timed]

    def _is_wanted(self, batch: Batch) -> Any:
        is_wanted = numpy.ones(len(batch.ids), bool)
        if self.window:
            times = self.relation.column(batch, self.relation.time_column)
            is_wanted &= (times >= self.window[0]) & (times <= self.window[1])
        if self.thread_ids is not None:
            is_wanted &= numpy.isin(self.relation.column(batch, "thread_id"), self.thread_ids)
        return is_wanted

    def _columns(self, batch: Batch, is_wanted: Any) -> dict[str, Any]:
        """Indexing copies, so no two columns share their values."""
        columns = {name: self.relation.column(batch, name)[is_wanted] for name in self.names}
        return {name: column.view(numpy.uint64) if name in ADDRESSES else column for name, column in columns.items()}

    def batches(self, connection: Connection, size: int) -> Iterator[dict[str, Any]]:
        """Each has up to `size` rows.  If none is wanted there is one batch all the same, for the columns' types."""
        ranges = (ids for span in self._spans(connection, size) for ids in id_ranges(*span, size))
        has_rows = False
        for batch in self.relation.batches(connection, ranges):
            is_wanted = self._is_wanted(batch)
            if is_wanted.any():
                has_rows = True
                yield self._columns(batch, is_wanted)
        if not has_rows:
            batch, = self.relation.batches(connection, [NO_ROWS])
            yield self._columns(batch, self._is_wanted(batch))
