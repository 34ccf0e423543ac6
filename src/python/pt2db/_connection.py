"""Reads a database with Python's own SQLite.  Like the program's, the connection cannot write or reach another file."""

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy
import pandas

from ._errors import Error, UsageError
from ._words import check_exact, is_several, nanoseconds

NEWEST_FORMAT = 2   # whose storage _thin_rows.py knows
CACHE_KIB = 64 << 10
STEPS_BETWEEN_SIGNALS = 1 << 20


class Connection(sqlite3.Connection):
    path: Path
    format: int
    tables_read: set[str]   # by the statements that have been prepared

    def value(self, sql: str, *parameters: object) -> Any:
        """The first of the first row, or None."""
        return (self.execute(sql, parameters).fetchone() or [None])[0]

    def columns_of(self, relation: str) -> list[str]:
        return [column[0] for column in self.execute(f"SELECT * FROM [{relation}] LIMIT 0").description]

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)


def _confine(connection: Connection) -> None:
    tables_read = connection.tables_read = set()

    def authorize(action: int, table: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and table:
            tables_read.add(table)
        # ATTACH and VACUUM INTO would create a file even through a read-only connection.
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK

    connection.execute("PRAGMA query_only = ON")
    connection.set_authorizer(authorize)
    # Python notices an interrupt only while it runs code of its own.
    connection.set_progress_handler(lambda: None, STEPS_BETWEEN_SIGNALS)


def _prepare(connection: Connection, shadows: Mapping[str, str]) -> None:
    connection.text_factory = lambda text: text.decode(errors="backslashreplace")
    connection.executescript(f"PRAGMA trusted_schema = OFF; PRAGMA cache_size = -{CACHE_KIB}")
    # A user_version that was put back by hand may be too low.
    least = 2 if connection.value("SELECT 1 FROM sqlite_master WHERE name = 'resumed_calls'") else 1
    connection.format = max(connection.value("PRAGMA user_version"), least)
    if connection.format > NEWEST_FORMAT:
        raise Error(f"{connection.path}: has format {connection.format}, and this Python package reads up to "
                    f"{NEWEST_FORMAT}; use a newer one")
    connection.executescript(shadows.get(f"format-{connection.format}", ""))
    _confine(connection)


@contextlib.contextmanager
def connect(path: Path, shadows: Mapping[str, str]) -> Iterator[Connection]:
    """An older format reads as the current one.  SQLite's errors become ours."""
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, factory=Connection,
                                                isolation_level=None, check_same_thread=False)) as connection:
            assert isinstance(connection, Connection)
            connection.path = path
            _prepare(connection, shadows)
            yield connection
    except UnicodeDecodeError:   # a name in the schema, or in SQLite's message about it
        raise Error(f"{path}: its schema is damaged") from None
    except (sqlite3.Error, sqlite3.Warning) as error:
        if str(error) == "interrupted":   # sqlite3 drops the exception that was raised in the progress handler
            raise KeyboardInterrupt from None
        raise Error(f"{path}: {error}") from None


def bindable(name: str, value: object) -> object:
    """sqlite3 would take numpy's numbers and arrays for blobs, and refuse an unsigned address in the kernel."""
    if is_several(value):
        raise UsageError(f":{name} takes one value, not {type(value).__name__}; for several, pass json.dumps(values) "
                         f"to IN (SELECT value FROM json_each(:{name}))")
    check_exact(value)
    if isinstance(value, (float, numpy.floating)):
        return float(value)
    if value is None or value is pandas.NA:
        return None
    if isinstance(value, (str, bytes)):
        return value
    whole = int(value) if isinstance(value, numpy.bool_) else nanoseconds(value)
    if whole is None:   # sqlite3 would make text of a date, which is greater than every time
        raise UsageError(f":{name} takes a number, a duration, text or bytes, not {type(value).__name__}")
    return whole - (1 << 64) if 1 << 63 <= whole < 1 << 64 else whole
