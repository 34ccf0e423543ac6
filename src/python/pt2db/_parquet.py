"""Writes relations as Parquet files with the rows and values that SQLite gives, row 0 and signed addresses too."""

import contextlib
import functools
import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
import pandas

from ._bulk import ROWS_AT_ONCE, Batch, Numbers, id_ranges, read_numbers
from ._connection import Connection
from ._errors import Error, UsageError, needing_extra
from ._frames import unit_by_name, without_unused
from ._thin_rows import CALLS, RELATIONS, Relation

with needing_extra("parquet"):
    import pyarrow
    import pyarrow.parquet

ROWS_OF_A_GROUP = 1 << 18
DOCUMENTED = r"""SELECT name FROM (SELECT name, type FROM sqlite_master UNION SELECT name, type FROM sqlite_temp_master)
                 WHERE type IN ('table', 'view') AND name NOT LIKE '\_%' ESCAPE '\' AND name NOT LIKE 'sqlite%'
                 GROUP BY name"""
# An empty relation must have the types of a full one, and SQLite declares none for a column that a view works out.
# So they go by name, and these are text in some relations only.  Any other column holds integers.
TEXT_IN = {"calls_view": "ip flags", "call_paths_view": "ip", "context_switches_view": "flags", "meta": "value",
           "symbols_view": "binding", "ptwrite_view": "exact_ip", "exstop_view": "exact_ip", "pwre_view": "hw",
           "pwrx_view": "wake_reason", "tracepoint_fields": "value",
           "power_events_view": "cbr mhz percent cstate subcstate hw exact_ip deepest_cstate last_cstate wake_reason"}
# These mostly rise, so their differences are far smaller than a dictionary of them.
RISING = frozenset("""id last_id time call_time return_time call_id return_id parent_id last_descendant_id
    sample_id""".split())
# The relations that have the rows of a thin table, and their columns that _thin_rows.py has under another name.
FROM_THIN_ROWS: dict[str, dict[str, dict[str, str]]] = {
    "samples": {"samples": {}, "samples_view": {}},
    "calls": {"calls": {"flags": "flag_bits"}, "calls_view": {"ip": "ip_hex"}, "logical_calls": {}},
}


def _type(relation: str, column: str) -> Any:
    if unit_by_name(column) == "text" or column in TEXT_IN.get(relation, "").split():
        return pyarrow.string()
    return {"IPC": pyarrow.float64(), "bytes": pyarrow.binary()}.get(column, pyarrow.int64())


class File:
    """One relation's, as it is being written."""

    def __init__(self, connection: Connection, relation: str, path: Path) -> None:
        self.connection, self.relation = connection, relation
        self.names = connection.columns_of(relation)
        self.types = [_type(relation, name) for name in self.names]
        self.output = pyarrow.OSFile(os.fsencode(path), "wb")
        self.writer: Any = None
        # Encoding takes as long as reading, and lets other threads run.
        self.encoder = ThreadPoolExecutor(1)
        self.encoding: Future[None] | None = None

    def select(self, condition: str) -> Iterator[Any]:
        """Its rows by SQL, as tables.  A column that mixes numbers with text is text, and a blob there is hex."""
        columns = [f"iif(typeof([{name}]) = 'blob', lower(hex([{name}])), CAST([{name}] AS TEXT))"
                   if kind == pyarrow.string() else f"[{name}]" for name, kind in zip(self.names, self.types)]
        rows = self.connection.execute(f'SELECT {", ".join(columns)} FROM "{self.relation}" WHERE {condition}')
        while some := rows.fetchmany(ROWS_AT_ONCE):
            yield pyarrow.table(list(map(pyarrow.array, zip(*some), self.types)), self.names)

    def write(self, table: Any) -> None:
        if not self.writer:
            rising = {name: "DELTA_BINARY_PACKED" for name in self.names if name in RISING}
            # Without Arrow's own schema, readers take a dictionary of names for the plain text that it is.
            self.writer = pyarrow.parquet.ParquetWriter(
                self.output, table.schema, compression="zstd", store_schema=False, column_encoding=rising,
                use_dictionary=[name for name in self.names if name not in rising])
        self._wait()
        self.encoding = self.encoder.submit(self.writer.write_table, table)

    def _wait(self) -> None:
        if self.encoding:
            self.encoding.result()

    def close(self) -> None:
        with self.encoder:
            if not self.writer:
                self.write(pyarrow.schema(list(zip(self.names, self.types))).empty_table())
        with self.output, self.writer:
            self._wait()


def _arrow_column(column: Any) -> Any:
    if not isinstance(column, pandas.Categorical):
        return pyarrow.array(column)
    names, = without_unused([column])   # the dictionary is written whole with each group of rows
    return pyarrow.DictionaryArray.from_arrays(pyarrow.array(names.codes, pyarrow.int32(), names.codes < 0),
                                               pyarrow.array(names.categories.tolist(), pyarrow.string()))


def _logical_calls(file: File, batch: Batch, continued: Numbers) -> Any:
    """A call that was never suspended has the values of its one row.  The view is asked for the others."""
    plain = {"last_id": batch.ids, "flags": batch.own("flags") & 3, "suspended_time": 0 * batch.ids,
             "is_guess": 0 * batch.ids}
    is_plain = CALLS["continues_id"](batch) == 0
    is_plain[continued[slice(*numpy.searchsorted(continued, [batch.first, batch.last + 1]))] - batch.first] = False
    table = pyarrow.table([(plain[name] if name in plain else CALLS[name](batch))[is_plain] for name in file.names],
                          file.names)
    resumed = f"last_id IN (SELECT id FROM resumed_calls WHERE id BETWEEN {batch.first} AND {batch.last})"
    return pyarrow.concat_tables([table, *file.select(resumed)])


def _write_thin_rows(connection: Connection, source: Relation, files: Sequence[File]) -> None:
    """All in one pass, since reading the rows is most of the work."""
    ranges = list(id_ranges(0, source.last_id(connection), ROWS_OF_A_GROUP))

    @functools.cache
    def continued() -> Numbers:
        return numpy.sort(numpy.concatenate([read_numbers(connection, "resumed_calls", ["continues_id"], *ids)[0]
                                             for ids in ranges]))

    for batch in source.batches(connection, ranges):
        for file in files:
            if file.relation == "logical_calls":
                file.write(_logical_calls(file, batch, continued()))
                continue
            renamed = FROM_THIN_ROWS[source.name][file.relation]
            columns = [source.column(batch, renamed.get(name, name)) for name in file.names]
            file.write(pyarrow.table(list(map(_arrow_column, columns)), file.names))


def _write_files(connection: Connection, folder: Path, relations: Sequence[str]) -> None:
    def opened(name: str) -> "contextlib.closing[File]":
        return contextlib.closing(File(connection, name, folder / f"{name}.parquet"))

    for source, derived in FROM_THIN_ROWS.items():
        with contextlib.ExitStack() as closing:
            if files := [closing.enter_context(opened(name)) for name in relations if name in derived]:
                _write_thin_rows(connection, RELATIONS[source], files)
    for name in relations:
        if not any(name in derived for derived in FROM_THIN_ROWS.values()):
            with opened(name) as file:
                for table in file.select("1"):
                    file.write(table)


def _chosen(connection: Connection, relations: Sequence[str] | None) -> list[str]:
    documented = [name for name, in connection.execute(DOCUMENTED) if name.isidentifier()]
    chosen = documented if relations is None else [relations] if isinstance(relations, str) else relations
    for name in chosen:
        if name not in documented:
            raise UsageError(f"there is no relation {name!r}; there are {', '.join(documented)}")
    return list(dict.fromkeys(chosen))


def _is_public(database: Path) -> bool:
    """With an access list, the mode does not tell who may read."""
    everyone = stat.S_IRGRP | stat.S_IROTH
    return database.stat().st_mode & everyone == everyone and "system.posix_acl_access" not in os.listxattr(database)


def write_folder(connection: Connection, folder: Path, relations: Sequence[str] | None, force: bool) -> None:
    names = _chosen(connection, relations)
    paths = [folder / f"{name}.parquet" for name in names]
    for path in paths:
        if path.exists() and not force:
            raise Error(f"{path}: exists; force=True replaces it")
    try:
        with contextlib.ExitStack() as on_failure:
            if not folder.is_dir():
                folder.mkdir()
                on_failure.callback(folder.rmdir)
            with tempfile.TemporaryDirectory(prefix=".pt2db-", dir=folder) as hidden:
                _write_files(connection, Path(hidden), names)
                is_public = _is_public(connection.path)
                for path in paths:
                    written = Path(hidden, path.name)
                    if not is_public:
                        written.chmod(stat.S_IRUSR | stat.S_IWUSR)
                    written.replace(path)
                    on_failure.pop_all()
            on_failure.pop_all()
    except OSError as error:
        raise Error(f"{folder}: {error.strerror or error}") from None
