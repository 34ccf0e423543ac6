"""What a worker of a cluster does: it converts one part, a recording or a shard of one, and asks it one query."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas

from . import _program
from ._catalog import catalog_of
from ._database import Database
from ._errors import Error, UsageError


@dataclass(frozen=True)
class Part:
    recording: str
    shard: int
    shards: int
    program: str
    options: list[str]
    query: str
    arguments: dict[str, object]
    folder: str             # the client's, which relative paths begin from
    kept_at: Path | None

    def __str__(self) -> str:
        return self.recording + f", shard {self.shard}/{self.shards}" * (self.shards > 1)


@dataclass(frozen=True)
class Answer:
    part: Part
    rows: pandas.DataFrame | None   # None if the query was refused
    reason: str                     # of the refusal
    remarks: list[str]
    losses: str

    @property
    def refusal(self) -> str:
        return f"{self.part}: {self.reason}"

    def labelled_rows(self) -> pandas.DataFrame:
        """With the columns that tell where they are from."""
        assert self.rows is not None
        if taken := {"recording", "shard", "database"} & set(self.rows.columns):
            raise UsageError(f"the column {min(taken)} tells where a row is from, so give the query's own another name")
        labelled = self.rows.assign(recording=pandas.Categorical([self.part.recording] * len(self.rows)),
                                    shard=self.part.shard)
        if self.part.kept_at:
            labelled["database"] = pandas.Categorical([str(self.part.kept_at)] * len(labelled))
        return labelled


def is_sql(query: str) -> bool:
    """Rather than the name of a ready query."""
    return not re.fullmatch(r"[\w-]+", query)


def _convert(part: Part, path: Path) -> tuple[Database, list[str]]:
    folder = part.folder if os.path.isdir(part.folder) else None
    program = _program.find(os.path.join(folder or "", part.program) if os.sep in part.program else part.program)
    catalog = catalog_of(program)
    if not is_sql(part.query):
        catalog.query(part.query)   # a mistyped name is refused before the work
    shard = [f"--shard={part.shard}/{part.shards}"] * (part.shards > 1)
    recording = "./" * part.recording.startswith("-") + os.path.expanduser(part.recording)
    result = _program.run(program, ["--force", *shard, *part.options, recording, str(path)], logs=False,
                          dies_with_us=True, folder=folder)
    return Database(path, program=program), result.remarks


def _ask(part: Part, database: Database, remarks: list[str]) -> Answer:
    ask = database._sql if is_sql(part.query) else database._query
    try:
        rows = ask(part.query, part.arguments, logs=False)
    except Error as error:
        if error.status != 1:   # no refusal, but wrong SQL, a wrong argument or a program that was killed
            raise
        return Answer(part, None, str(error), remarks, database._losses())
    return Answer(part, rows, "", remarks + rows.attrs.pop("remarks"), database._losses())


def answer(part: Part) -> Answer:
    from distributed import get_worker
    # Dask clears the folder of a worker that has died.
    with tempfile.TemporaryDirectory(prefix="pt2db-", dir=get_worker().local_directory) as folder:
        path = part.kept_at or Path(folder, "part.db")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return _ask(part, *_convert(part, path))
        except UsageError:
            raise
        except Error as error:
            error.args = (f"{part}: {error}",)
            raise
