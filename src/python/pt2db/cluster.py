"""Converts recordings on the workers of a Dask cluster, whole or in shards, and gathers one query's rows.

Every worker must see the program pt2db, the recordings and their binaries under the same paths.
"""

import functools
import io
import numbers
import os
import pickle
import re
import sys
import uuid
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas

from ._errors import Error, UsageError, log_remark, needing_extra, warn_of_holes
from ._frames import joined
from ._parts import Answer, Part, answer, is_sql
from ._words import PathLike, full_path, option_words

Recordings = PathLike | Iterable[PathLike] | Mapping[Any, Mapping[str, object]]
MOST_SHARDS = 1_000_000   # as in the program
MOST_REMARKS_LOGGED = 5
READS_CALLS = re.compile(r"\b(FROM|JOIN)\W+\w*(call|function_totals)", re.IGNORECASE)
CUT_CALLS = ("a call that crosses from one shard into the next is cut there, and each shard answers for its own time "
             "alone; cluster.totals() has the counts that add up")

__all__ = ["query", "totals"]


def query(client: Any, recordings: Recordings, query: str, arguments: Mapping[str, object] | None = None, *,
          shards: int = 1, keep: PathLike | None = None, program: PathLike = "pt2db",
          **options: object) -> pandas.DataFrame:
    """The rows of one query from all, with the columns `recording` and `shard`.  Ids mean nothing outside those.

    client      a distributed.Client
    recordings  a path; several; or a mapping from each to options of its own
    query       the name of a ready query, or SQL
    arguments   the query's; its `limit` is for each shard
    shards      how many to cut each recording into
    keep        a folder that the workers leave their databases in; the column `database` then has their paths
    options     as for pt2db.convert(), such as survey="10us"; `jobs` is 1 by default

    A shard that cannot answer, as where the function never ran, is left out with a remark, unless none can.
    """
    answers = _gather(client, _parts(recordings, query, arguments or {}, shards, keep, program, options))
    frames = [each.labelled_rows() for each in answers if each.rows is not None]
    if not frames:
        raise Error(answers[0].refusal)
    reads_calls = READS_CALLS.search(query) if is_sql(query) else query not in ("totals", "holes")
    return _with_remarks(joined(frames), answers, [CUT_CALLS] if shards > 1 and reads_calls else [])


def totals(client: Any, recordings: Recordings, *, shards: int = 1, keep: PathLike | None = None,
           program: PathLike = "pt2db", **options: object) -> pandas.DataFrame:
    """The ready query `totals` of surveys of all, summed by binary and function.  The arguments are as for query().

    The counts are exactly those of the recordings uncut.  The times are missing unless `shards` is 1.
    """
    parts = _parts(recordings, "totals", {"limit": -1}, shards, keep, program, {"survey": True, **options})
    answers = _gather(client, parts)
    for each in answers:
        if each.rows is None:
            raise Error(each.refusal)
    rows = joined([each.rows for each in answers])
    sums = rows.groupby(["dso", "function"], observed=True).sum().reset_index()[list(rows.columns)]
    # A sum over only those that have times would pass for one over all.
    for name in rows.columns[rows.isna().any()]:
        sums[name] = pandas.array([None] * len(sums), "Int64")
    sums = sums.sort_values(["instructions", "branches", "entries", "dso", "function"], ignore_index=True,
                            ascending=[False, False, False, True, True])
    return _with_remarks(sums, answers, [])


def _parts(recordings: Any, query: str, arguments: Mapping[str, object], shards: int, keep: PathLike | None,
           program: PathLike, options: Mapping[str, object]) -> list[Part]:
    if isinstance(recordings, (str, os.PathLike)):
        recordings = [recordings]
    listed = list(recordings.items()) if isinstance(recordings, Mapping) else [(path, {}) for path in recordings]
    if not listed or not isinstance(shards, numbers.Integral) or not 1 <= shards <= MOST_SHARDS:
        raise UsageError(f"expected one recording or more, and shards= from 1 to {MOST_SHARDS:,}")
    shards = int(shards)
    words = [option_words({"jobs": 1, **options, **own}) for _, own in listed]
    if any(word.startswith("--shard") for each in words for word in each):
        raise UsageError("shards= does the cutting here, so shard= cannot be given")
    # A task that runs again replaces its own database, and must never meet another call's.
    run = uuid.uuid4().hex[:8]
    return [Part(os.fspath(path), shard, shards, os.fspath(program), words[number], query, dict(arguments), os.getcwd(),
                 None if keep is None else full_path(keep) / f"{run}-{number + 1}-{shard}.db")
            for number, (path, _) in enumerate(listed) for shard in range(1, shards + 1)]


def _self_contained_task() -> Callable[[bytes], Any]:
    """A function that runs a pickled one on a worker, with a copy of this package if the worker has none.

    Dask sends a nested function whole, so neither the scheduler nor the worker has to import it.  Client.upload_file()
    would also load the copy into a scheduler in our own process, in place of the package that is running.
    """
    name, copy = f"{__package__}", io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as archive:
        for source in Path(__file__).parent.glob("*.py"):
            archive.writestr(f"{name}/{source.name}", source.read_bytes())
    zipped = copy.getvalue()

    def pt2db_part(pickled: bytes) -> Any:
        from distributed import get_worker
        from importlib.util import find_spec
        # Any folder of that name is found too, but has no origin.
        if not getattr(find_spec(name), "origin", None):
            path = Path(get_worker().local_directory, f"{uuid.uuid4().hex}.zip")
            path.write_bytes(zipped)
            sys.path.append(str(path))
        return pickle.loads(pickled)()

    return pt2db_part


def _gather(client: Any, parts: list[Part]) -> list[Answer]:
    """Each answer is fetched when it is ready, since Dask would compute again all that a worker held when it died."""
    with needing_extra("cluster"):
        from distributed import as_completed
    calls = [pickle.dumps(functools.partial(answer, part)) for part in parts]
    places = {future: place for place, future in enumerate(client.map(_self_contained_task(), calls, pure=False))}
    answers = {}
    try:
        for future in as_completed(list(places)):
            answers[places[future]] = future.result()
            del places[future]
            future.release()
    finally:
        client.cancel(list(places))
    return [answers[place] for place in sorted(answers)]


def _with_remarks(frame: pandas.DataFrame, answers: list[Answer], remarks: list[str]) -> pandas.DataFrame:
    """What several parts say alike is said once."""
    said = [(f"left out, since {each.reason}", each.part) for each in answers if each.rows is None]
    said += [(remark, each.part) for each in answers for remark in each.remarks]
    sayers: dict[str, list[Part]] = {}
    for remark, part in said:
        sayers.setdefault(remark, []).append(part)
    remarks = remarks + [f"{parts[0]}{f' and {len(parts) - 1:,} more' * (len(parts) > 1)}: {remark}"
                         for remark, parts in sayers.items()]
    for remark in remarks[:MOST_REMARKS_LOGGED]:
        log_remark(remark)
    if len(remarks) > MOST_REMARKS_LOGGED:
        log_remark(f'attrs["remarks"] has {len(remarks) - MOST_REMARKS_LOGGED} more remarks')
    if holed := [each for each in answers if each.losses]:
        warn_of_holes(f"{len(holed):,} of {len(answers):,} parts are incomplete, such as {holed[0].part} "
                      f"({holed[0].losses}); the query holes has the causes and remedies")
    frame.attrs["remarks"] = remarks
    return frame
