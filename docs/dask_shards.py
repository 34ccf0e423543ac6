#!/usr/bin/env python3
"""Converts a recording in shards on the workers of a Dask cluster, and prints one query's rows from all as CSV.

Every worker must see pt2db, the recording and its binaries under the same paths.  Each converts into its own
temporary folder, and keeps only the rows of the query.  Arguments after -- go to pt2db.
"""

import argparse
import contextlib
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask.dataframe
import pandas
from distributed import Client


def query_shard(shard: int, shards: int, command: Sequence[str], sql: str) -> Any:
    """Runs on a worker, and returns a pandas dataframe.  Ids mean nothing outside their shard, so each row names it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "shard.db"
        result = subprocess.run([*command, "--quiet", f"--shard={shard}/{shards}", path],
                                capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"shard {shard}/{shards}: {result.stderr.strip()}")
        with contextlib.closing(sqlite3.connect(path)) as database:
            return pandas.read_sql(sql, database).assign(shard=shard)


def read_shards(client: Client, command: Sequence[str], sql: str, shards: int) -> Any:
    """A Dask dataframe with a partition for each shard.  `command` is pt2db's, without the output."""
    parts = client.map(query_shard, range(1, shards + 1), shards=shards, command=tuple(command), sql=sql, pure=False)
    # pandas cannot tell the types of a shard that has no rows.
    return dask.dataframe.from_delayed(parts, verify_meta=False)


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
