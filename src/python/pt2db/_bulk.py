"""Reads columns of the storage tables as arrays, and joins them by id.

sqlite3 makes a Python object of every value, which costs more than all the rest.  So SQLite joins a column's numbers
into one string, and numpy parses that.
"""

from collections.abc import Iterator, Sequence

import numpy
import pandas
from numpy.typing import NDArray

from ._connection import Connection
from ._errors import Error

Numbers = NDArray[numpy.int64]
ROWS_AT_ONCE = 1 << 16
LONGEST_RUN = 128
MOST_UNUSED_IDS = 1 << 25   # of a table: as many as there can be sites


def id_ranges(first: int, last: int, size: int) -> Iterator[tuple[int, int]]:
    """Cuts one into parts of at most `size` ids.  A range has both its ends."""
    return ((start, min(start + size - 1, last)) for start in range(first, last + 1, size))


def read_numbers(connection: Connection, table: str, columns: Sequence[str], first: int, last: int) -> list[Numbers]:
    """Of the rows with ids from `first` to `last`, in that order."""
    lists = ", ".join(f"group_concat({column})" for column in columns)
    count, *texts = connection.execute(f"SELECT count(*), {lists} FROM {table} NOT INDEXED WHERE id BETWEEN ? AND ?",
                                       (first, last)).fetchone()
    try:
        arrays = [numpy.fromstring(text or "", numpy.int64, sep=",") for text in texts]
    except (ValueError, DeprecationWarning):   # at what is no integer; an older numpy only warns, and stops there
        raise damaged(connection, table) from None
    if any(len(array) != count for array in arrays):
        raise damaged(connection, table)
    return arrays


def damaged(connection: Connection, table: str) -> Error:
    return Error(f"{connection.path}: its table {table} is damaged, or has been changed")


class Lookups:
    """The small tables.  A column, named as in `symbols.name`, is read on first use, and indexed by id."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._ids: dict[str, tuple[int, Numbers]] = {}
        self._numbers: dict[str, Numbers] = {}
        self._texts: dict[str, pandas.Categorical] = {}

    def _size(self, table: str, last: int | None, count: int) -> int:
        """Of an array that its ids can index."""
        if not 0 <= (last or 0) < count + MOST_UNUSED_IDS:
            raise damaged(self.connection, table)
        return int(last or 0) + 1

    def _read_all(self, table: str, column: str, size: int) -> Numbers:
        return numpy.concatenate([read_numbers(self.connection, table, [column], *ids)[0]
                                  for ids in id_ranges(0, size - 1, ROWS_AT_ONCE)])

    def _ids_of(self, table: str) -> tuple[int, Numbers]:
        """Its size and its ids, which are read once for all its columns."""
        if table not in self._ids:
            extent = self.connection.execute(f"SELECT (SELECT max(id) FROM {table}), count(*) FROM {table}").fetchone()
            size = self._size(table, *extent)
            self._ids[table] = size, self._read_all(table, "id", size)
        return self._ids[table]

    def numbers(self, column: str) -> Numbers:
        if column not in self._numbers:
            table, name = column.split(".")
            size, ids = self._ids_of(table)
            by_id = numpy.zeros(size, numpy.int64)
            by_id[ids] = self._read_all(table, name, size)
            self._numbers[column] = by_id
        return self._numbers[column]

    def hex(self, column: str) -> pandas.Categorical:
        if column not in self._texts:
            addresses, codes = numpy.unique(self.numbers(column).view(numpy.uint64), return_inverse=True)
            texts = pandas.Index([f"{address:x}" for address in addresses.tolist()])
            self._texts[column] = pandas.Categorical.from_codes(codes, texts)
        return self._texts[column]

    def names(self, table: str, column: str) -> pandas.Categorical:
        """`table` may be a subquery."""
        if f"{table}.{column}" not in self._texts:
            by_id = dict(self.connection.execute(f"SELECT id, CAST({column} AS TEXT) FROM {table}"))
            names = numpy.full(self._size(table, max(by_id, default=0), len(by_id)), None)
            names[list(by_id)] = list(by_id.values())
            self._texts[f"{table}.{column}"] = pandas.Categorical(names, sorted(set(by_id.values()) - {None}))
        return self._texts[f"{table}.{column}"]


class Batch:
    """The rows of a thin table with ids from `first` to `last`, and their runs.

    A column is read when it is first asked for.  Several in one pass cost less, so a batch begins with those that the
    one before it turned out to need.
    """

    def __init__(self, lookups: Lookups, tables: tuple[str, str], first: int, last: int,
                 before: "Batch | None" = None) -> None:
        self.lookups, (self.table, self.run_table), self.first, self.last = lookups, tables, first, last
        self.ids: Numbers = numpy.arange(first, last + 1, dtype=numpy.int64)
        self._own: dict[str, Numbers] = {}
        self._of_runs: dict[str, Numbers] = {}
        if before and before._own:
            self._read_own(list(before._own))
        if before and before._of_runs:
            self._read_runs(list(before._of_runs))

    def _keep(self, kept: dict[str, Numbers], table: str, columns: Sequence[str], arrays: Sequence[Numbers]) -> None:
        if len(arrays[0]) != len(self.ids):
            raise damaged(self.lookups.connection, table)
        kept.update(zip(columns, arrays))

    def _read_own(self, columns: Sequence[str]) -> None:
        arrays = read_numbers(self.lookups.connection, self.table, columns, self.first, self.last)
        self._keep(self._own, self.table, columns, arrays)

    def _read_runs(self, columns: Sequence[str]) -> None:
        connection = self.lookups.connection
        start = connection.value(f"SELECT max(id) FROM {self.run_table} WHERE id <= ?", self.first) or 0
        more, *arrays = read_numbers(connection, self.run_table, ["more", *columns], start, self.last)
        if ((more < 0) | (more >= LONGEST_RUN)).any():
            raise damaged(connection, self.run_table)
        run_of_row = numpy.repeat(numpy.arange(len(more)), more + 1)[self.first - start:self.last + 1 - start]
        self._keep(self._of_runs, self.run_table, columns, [array[run_of_row] for array in arrays])

    def own(self, column: str) -> Numbers:
        if column not in self._own:
            self._read_own([column])
        return self._own[column]

    def of_run(self, column: str) -> Numbers:
        if column not in self._of_runs:
            self._read_runs([column])
        return self._of_runs[column]

    def number(self, column: str, ids: Numbers) -> Numbers:
        return self.lookups.numbers(column)[ids]

    def name(self, column: str, ids: Numbers) -> pandas.Categorical:
        return self.lookups.names(*column.split("."))[ids]

    def hex(self, column: str, ids: Numbers) -> pandas.Categorical:
        return self.lookups.hex(column)[ids]
