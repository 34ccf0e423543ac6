"""Reads columns of the storage tables as arrays, and joins them by id.

sqlite3 makes a Python object of every value, which costs more than all the rest.  So SQLite joins a column's numbers
into one string, and numpy parses that.
"""

from collections.abc import Sequence
from typing import Any

import numpy
import pandas
from numpy.typing import NDArray

from ._connection import Connection
from ._errors import Error

Numbers = NDArray[numpy.int64]
ROWS_AT_ONCE = 1 << 16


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


def last_id(connection: Connection, table: str) -> int:
    return int(connection.value(f"SELECT max(id) FROM {table}") or 0)


class Lookups:
    """The small tables.  A column, named as in `symbols.name`, is read on first use, and indexed by id."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.known: dict[object, Any] = {}

    def numbers(self, column: str) -> Numbers:
        if column not in self.known:
            table, name = column.split(".")
            by_id = numpy.zeros(last_id(self.connection, table) + 1, numpy.int64)
            for first in range(0, len(by_id), ROWS_AT_ONCE):
                ids, values = read_numbers(self.connection, table, ["id", name], first, first + ROWS_AT_ONCE - 1)
                by_id[ids] = values
            self.known[column] = by_id
        found: Numbers = self.known[column]
        return found

    def hex(self, column: str) -> "pandas.Categorical":
        if (column, "hex") not in self.known:
            addresses, codes = numpy.unique(self.numbers(column).view(numpy.uint64), return_inverse=True)
            self.known[column, "hex"] = pandas.Categorical.from_codes(codes, [f"{at:x}" for at in addresses.tolist()])
        return self.known[column, "hex"]

    def names(self, sql: str) -> "pandas.Categorical":
        """From SQL that gives ids and text."""
        if sql not in self.known:
            by_id = dict(self.connection.execute(sql))
            names = numpy.full(max(by_id, default=0) + 1, None)
            names[list(by_id)] = list(by_id.values())
            self.known[sql] = pandas.Categorical(names, sorted(set(by_id.values()) - {None}))
        return self.known[sql]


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

    def name(self, column: str, ids: Numbers) -> "pandas.Categorical":
        table, name = column.split(".")
        return self.lookups.names(f"SELECT id, {name} FROM {table}")[ids]

    def hex(self, column: str, ids: Numbers) -> "pandas.Categorical":
        return self.lookups.hex(column)[ids]
