"""A database, and the ways to get one."""

import contextlib
import html
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, overload

import pandas

from . import _program
from ._bulk import ROWS_AT_ONCE
from ._catalog import catalog_of
from ._connection import Connection, bindable, connect
from ._errors import Error, UsageError, log_remark, warn_of_holes
from ._flamegraph import FlameGraph
from ._frames import frame_of_json, frame_of_rows, stacked
from ._selection import Selection, Tids, TimeRange
from ._thin_rows import RELATIONS
from ._words import PathLike, full_path, nanoseconds, option_words, word

PARTS_OF_A_CALL = 2000   # by default, plot_call() leaves out the calls that are shorter than one
CHOICES_OF_A_PART = ("around", "time", "tid", "event")


class Database:
    """A database that pt2db wrote, from `pt2db.open()` or `pt2db.convert()`.  It is only ever read.

    Each ready query is a method that gives a data frame.  Times and durations are integers, in ns.  Nothing stays
    open between two calls, so there is nothing to close.
    """

    def __init__(self, path: PathLike, *, program: PathLike = "pt2db") -> None:
        self.path: Path = full_path(path)
        self.program: str = _program.find(program)
        self._add_queries()
        self._ask("SELECT 1")   # the program says why a file is not one of its own
        with self._connect():
            pass

    def _add_queries(self) -> None:
        for name, query in catalog_of(self.program).queries.items():
            if not hasattr(Database, name):
                setattr(Database, name, query.method())

    def __setstate__(self, state: Mapping[str, object]) -> None:
        vars(self).update(state)
        self._add_queries()

    if TYPE_CHECKING:
        def __getattr__(self, name: str) -> Callable[..., pandas.DataFrame]:
            """The ready queries, which only the program knows."""

    def __fspath__(self) -> str:
        return str(self.path)

    def _ask(self, *words: str, logs: bool = True) -> _program.Result:
        return _program.run(self.program, ["query", str(self.path), *words], logs=logs)

    def _connect(self) -> contextlib.AbstractContextManager[Connection]:
        return connect(self.path, catalog_of(self.program).shadows)

    def _meta(self, key: str) -> Any:
        with self._connect() as connection:
            return connection.meta(key)

    def _losses(self) -> str:
        """In a few words; empty if nothing was lost."""
        with self._connect() as connection:
            kinds = connection.execute("SELECT count(*), kind FROM errors WHERE id > 0 GROUP BY 2 ORDER BY 1 DESC, 2")
            return ", ".join(f"{count:,} {ascii(kind)[1:-1]}" for count, kind in kinds)

    # ---- Showing it ----

    def _description(self) -> tuple[str, str]:
        """The program's own tables of the losses, if any, and of the rest."""
        try:
            losses, summary = self._ask("holes", "limit=5", logs=False), self._ask("summary", logs=False)
            return (f"Lost: {self._losses()}\n\n{losses.output.decode()}" if losses.output else "",
                    "".join([summary.output.decode(), *(f"\n{remark}\n" for remark in summary.remarks)]))
        except Error as error:   # debuggers and tracebacks show objects too
            return str(error), ""

    def __repr__(self) -> str:
        losses, summary = self._description()
        return "\n".join([f"pt2db.Database({str(self.path)!r})", losses or "Nothing was lost.\n", summary.rstrip()])

    def _repr_html_(self) -> str:
        losses, summary = (html.escape(text) for text in self._description())
        style = "white-space: pre-wrap; padding: 0.5em; border-left: 4px solid"
        return (f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(repr(str(self.path))[1:-1])}</b>'
                f'<pre style="{style} {"#d33" if losses else "#3a3"}">{losses or "Nothing was lost."}</pre>'
                f'<pre style="{style} #999">{summary}</pre></div>')

    # ---- Queries ----

    def query(self, name: str, /, **arguments: object) -> pandas.DataFrame:
        """Runs a ready query by its name, as its method does.

        What the program says beside the rows is logged, and is in the frame's `attrs["remarks"]`.
        """
        return self._query(name, arguments)

    def _query(self, name: str, arguments: Mapping[str, object], logs: bool = True) -> pandas.DataFrame:
        query = catalog_of(self.program).query(name)
        result = self._ask("--format=json", "--", *query.words(arguments), logs=logs)
        frame = frame_of_json(result.output, query.columns)
        frame.attrs["remarks"] = result.remarks
        return frame

    def _remark_on_survey(self, logs: bool = True) -> list[str]:
        """The program tells what a survey leaves out of `calls` and `samples`, when SQL reads those."""
        is_survey = self._meta("survey_threshold") is not None
        return self._ask("SELECT id FROM calls WHERE id = 0", logs=logs).remarks if is_survey else []

    def sql(self, text: str, /, **parameters: object) -> pandas.DataFrame:
        """Runs one statement of your own, in which each `:name` takes the keyword of that name."""
        return self._sql(text, parameters)

    def _sql(self, text: str, parameters: Mapping[str, object], logs: bool = True) -> pandas.DataFrame:
        values = {name: bindable(name, value) for name, value in parameters.items()}
        with self._connect() as connection:
            try:
                rows = connection.execute(text, values)
            except (OverflowError, ValueError) as error:
                raise UsageError(f"the SQL or a parameter cannot be passed to SQLite: {error}") from None
            frame = frame_of_rows([column[0] for column in rows.description or ()], rows.fetchall(), {})
            reads_rows = connection.tables_read & {"_calls", "_samples"}
        frame.attrs["remarks"] = self._remark_on_survey(logs) if reads_rows else []
        return frame

    # ---- Many rows ----

    @overload
    def samples(self, columns: Sequence[str] | None = None, *, time: TimeRange | None = None, tid: Tids | None = None,
                batch_size: None = None) -> pandas.DataFrame: ...

    @overload
    def samples(self, columns: Sequence[str] | None = None, *, time: TimeRange | None = None, tid: Tids | None = None,
                batch_size: int) -> Iterator[pandas.DataFrame]: ...

    def samples(self, columns: Sequence[str] | None = None, *, time: TimeRange | None = None, tid: Tids | None = None,
                batch_size: int | None = None) -> pandas.DataFrame | Iterator[pandas.DataFrame]:
        """The samples in order of id, far faster than through `sql()`.

        columns     any of `samples` and `samples_view`; by default the view's, with `ip` and `to_ip`
        time        (start, stop) in ns, both included; None is no limit
        tid         a thread, or several
        batch_size  gives an iterator, of frames with at most so many rows
        """
        return self._rows("samples", columns, time, tid, batch_size)

    @overload
    def calls(self, columns: Sequence[str] | None = None, *, time: TimeRange | None = None, tid: Tids | None = None,
              batch_size: None = None) -> pandas.DataFrame: ...

    @overload
    def calls(self, columns: Sequence[str] | None = None, *, time: TimeRange | None = None, tid: Tids | None = None,
              batch_size: int) -> Iterator[pandas.DataFrame]: ...

    def calls(self, columns: Sequence[str] | None = None, *, time: TimeRange | None = None, tid: Tids | None = None,
              batch_size: int | None = None) -> pandas.DataFrame | Iterator[pandas.DataFrame]:
        """The calls in order of id, far faster than through `sql()`.

        columns     any of `calls` and `calls_view`; by default the view's.  `flags` is the view's text, and
                    `flag_bits` the number
        time        those that began in (start, stop), in ns, both included; None is no limit
        tid         a thread, or several
        batch_size  gives an iterator, of frames with at most so many rows
        """
        return self._rows("calls", columns, time, tid, batch_size)

    def _rows(self, name: str, columns: Sequence[str] | None, time: TimeRange | None, tid: Tids | None,
              batch_size: int | None) -> pandas.DataFrame | Iterator[pandas.DataFrame]:
        if batch_size is not None and not batch_size >= 1:
            raise UsageError(f"batch_size={batch_size}: expected 1 or more")
        with self._connect() as connection:
            selection = Selection(connection, RELATIONS[name], columns, time, tid)
        for remark in selection.remarks:
            log_remark(remark)
        remarks = selection.remarks + self._remark_on_survey()

        def batches(size: int) -> Iterator[dict[str, Any]]:
            with self._connect() as connection:
                yield from selection.batches(connection, size)

        def frame_of(columns: dict[str, Any]) -> pandas.DataFrame:
            frame = pandas.DataFrame(columns, copy=False)
            frame.attrs["remarks"] = remarks
            return frame

        return map(frame_of, batches(int(batch_size))) if batch_size else frame_of(stacked(batches(ROWS_AT_ONCE)))

    def to_parquet(self, folder: PathLike, relations: Sequence[str] | None = None, *, force: bool = False) -> Path:
        """Writes FOLDER/NAME.parquet for each documented relation, or for those named, and returns the folder.

        The files appear only when all are whole.  `force` replaces any that exist.
        """
        from ._parquet import write_folder
        with self._connect() as connection:
            write_folder(connection, full_path(folder), relations, force)
        self._remark_on_survey()
        return full_path(folder)

    # ---- Surveys and zooms ----

    def zoom(self, call: int | None = None, database: PathLike | None = None, **options: object) -> "Database":
        """Converts the time of one call of this survey whole.

        The keywords are the options of `pt2db zoom`, such as `until=`, or `time=(start, stop)` in place of a call.
        Without a path, the new database is a temporary file that lasts as long as the object.
        """
        words = [str(self.path), *([] if call is None else [word(call)])]
        if database is not None:
            return _convert(self.program, ["zoom"], words, database, options)
        with contextlib.ExitStack() as on_failure:
            folder = tempfile.mkdtemp(prefix="pt2db-zoom-")
            on_failure.callback(shutil.rmtree, folder)
            detail = _convert(self.program, ["zoom"], words, Path(folder, "detail.db"), options)
            weakref.finalize(detail, _remove_own_folder, folder, os.getpid())
            on_failure.pop_all()
        return detail

    @property
    def zoomed_call(self) -> int | None:
        """In a zoom on a call, the id that it has here."""
        return self._meta("zoomed_call_id") or None

    @property
    def zoomed_until(self) -> int | None:
        """In a zoom on a span, the id of its last call."""
        return self._meta("zoomed_until_id") or None

    # ---- Pictures ----

    def export(self, format: str, path: PathLike, **options: object) -> Path:
        """Writes a `flamegraph`, `folded`, `pftrace` or `perfetto` file, with the options of `pt2db export`."""
        if path == "-":
            raise UsageError("export() writes a file; for one named -, say ./-")
        self._export(format, str(full_path(path)), options)
        return full_path(path)

    def _export(self, format: str, output: str, options: Mapping[str, object]) -> bytes:
        words = ["export", *option_words(options), "--", format, str(self.path), output]
        return _program.run(self.program, words).output

    def flamegraph(self, call: int | None | EllipsisType = ..., **options: object) -> FlameGraph:
        """A flame graph that shows in the cell, with the options of `pt2db export`: `by=`, `vs_typical=`, `tid=`...

        That of a zoom is of its call, unless another part is chosen; `call=None` is all of it.
        """
        if call is not ...:
            options["call"] = call
        elif all(options.get(name) is None for name in CHOICES_OF_A_PART):
            options |= {"call": self.zoomed_call, "until": options.get("until") or self.zoomed_until}
        return FlameGraph(self._export("flamegraph", "-", options).decode())

    def plot_latency(self, function: str, *, ax: Any = None) -> Any:
        """Draws the histogram and percentiles of `latency()`, on new axes of matplotlib or on `ax`; returns those."""
        from ._plots import draw_latency
        rows = self.query("latency", function=function)
        if rows.empty:
            raise Error(f"{self.path}: no call of {function!r} was seen from its beginning to its end")
        return draw_latency(rows, function, ax)

    def plot_call(self, call: int | None = None, *, depth: int = 8, min_elapsed: object = None, ax: Any = None) -> Any:
        """Draws a call above its children on a time axis, on new axes of matplotlib or on `ax`; returns those.

        The default is a zoom's call, without the calls that are too short to see.
        """
        from ._plots import draw_call, duration
        call = self.zoomed_call if call is None else call
        if call is None:
            raise UsageError("name a call; outliers() and slowest_calls() give ids")
        if not self._meta("has_time"):
            raise Error(f"{self.path}: the trace has no timestamps; flamegraph(call=) goes by instructions")
        if min_elapsed is None:
            own = self._query("call-tree", {"call": call, "depth": 0, "limit": -1}, logs=False)
            min_elapsed = max(int((own.start + own.elapsed).max()) // PARTS_OF_A_CALL, 1)
        rows = self.query("call-tree", call=call, depth=depth, min_elapsed=min_elapsed, limit=-1)
        least = nanoseconds(min_elapsed)
        shortest = min_elapsed if least is None else duration(least)
        return draw_call(rows, f"calls under {shortest}, or more than {depth} below it", ax)


def _remove_own_folder(folder: str, owner: int) -> None:
    """A forked process has a copy of the object, but the file is not its to remove."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _convert(program: str, command: Sequence[str], inputs: Sequence[str], database: PathLike,
             options: Mapping[str, object]) -> Database:
    """`command` is empty for a plain conversion."""
    catalog_of(program)   # refuses a program that is too old before it has done all the work
    shows_bar = _program.is_watched() and not options.get("quiet")
    words = [*command, *option_words({"progress": shows_bar, **options}), "--", *inputs, str(full_path(database))]
    _program.run(program, words, dies_with_us=True)
    return open(database, program=program)


def open(path: PathLike, *, program: PathLike = "pt2db") -> Database:
    """Opens a database for reading.  If it has holes, a HolesWarning says so."""
    database = Database(path, program=program)
    if losses := database._losses():
        warn_of_holes(f"{database.path} is incomplete ({losses}); holes() has the causes and remedies")
    return database


def convert(recording: PathLike, database: PathLike, *, program: PathLike = "pt2db", **options: object) -> Database:
    """Converts a perf recording, with a progress bar, and opens the result.

    The keywords are the options that `pt2db --help` lists, with _ for -:

        survey="10us"               --survey=10us; a number is ns
        symfs="files"               --symfs files
        force=True                  --force, which replaces the database
        function=["read", "write"]  a list repeats an option
        time=(start, stop)          in ns; or text, as for --time
        args="-C 0 --calls-only"    more, as the command line has them
    """
    return _convert(_program.find(program), [], [str(full_path(recording))], database, options)
