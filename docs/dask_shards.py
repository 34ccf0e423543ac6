#!/usr/bin/env python3
"""Converts a recording in shards on the workers of a Dask cluster, and prints one query's rows from all as CSV.

Every worker must see pt2db, the recording and its binaries under the same paths.  Arguments after -- go to pt2db.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask.dataframe
from distributed import Client

sys.path.append(str(Path(__file__).resolve().parents[1] / "src/python"))   # for a source tree, with nothing installed
import pt2db  # noqa: E402


def as_in_sqlite(rows: Any) -> Any:
    """With plain text and signed addresses, as pandas.read_sql() has them."""
    plain = {"category": object, "uint64": "int64", "UInt64": "Int64"}
    return rows.astype({name: plain[kind.name] for name, kind in rows.dtypes.items() if kind.name in plain})


def query_shard(shard: int, shards: int, command: Sequence[str], sql: str) -> Any:
    """One shard's rows, made here.  `command` is pt2db's: the program, its options, and last the recording."""
    with tempfile.TemporaryDirectory() as folder:
        part = pt2db.convert(command[-1], Path(folder, "shard.db"), program=command[0], args=command[1:-1],
                             shard=(shard, shards), quiet=True)
        return as_in_sqlite(part.sql(sql)).assign(shard=shard)


def read_shards(client: Client, command: Sequence[str], sql: str, shards: int) -> Any:
    """Those of all shards, made on the cluster, as a Dask dataframe with a partition for each."""
    rows = pt2db.cluster.query(client, command[-1], sql, shards=shards, program=command[0], args=command[1:-1])
    rows = as_in_sqlite(rows.drop(columns="recording"))
    return dask.dataframe.from_map(lambda part: part, [rows[rows.shard == shard + 1] for shard in range(shards)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", help="its address, such as tcp://127.0.0.1:8786")
    parser.add_argument("recording", type=Path)
    parser.add_argument("sql")
    parser.add_argument("pt2db_options", nargs="*")
    parser.add_argument("--shards", type=int, default=8)
    parser.add_argument("--pt2db", default="pt2db", help="the program, as the workers find it")
    parser.add_argument("--sum-by", metavar="COLUMN", help="add up the other columns for each value of this one")
    options = parser.parse_args()
    if options.shards < 1:
        parser.error("--shards must be at least 1")

    command = [options.pt2db, *options.pt2db_options, str(options.recording.absolute())]
    with Client(options.scheduler) as client:
        rows = read_shards(client, command, options.sql, options.shards)
        if options.sum_by:
            rows = rows.drop(columns="shard").groupby(options.sum_by).sum().reset_index()
        rows.compute().to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
