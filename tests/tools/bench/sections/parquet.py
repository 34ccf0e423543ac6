"""Every relation as Parquet, once; beside read_sql with to_parquet, whose time for the larger case is scaled by rows"""

import shutil

from ..bench import megabytes
from .frames import run_python

ORDER = 49
OURS = """
import pyarrow.parquet
folder = pt2db.open(path, program=program).to_parquet("parquet")
rows = sum(pyarrow.parquet.read_metadata(file).num_rows for file in folder.iterdir())
"""
# pyarrow refuses the one small table that mixes numbers with text here.
THEIRS = """
import pathlib
rows = 0
for file in sorted(pathlib.Path("parquet").iterdir()):
    if file.stem != "meta":
        frame = pandas.read_sql(f"SELECT * FROM {file.stem}", sqlite3.connect(path))
        frame.to_parquet(file)
        rows += len(frame)
"""


def run(bench):
    if not bench.options.forge:
        print("\nParquet is not measured: pyarrow comes from conda-forge, which takes micromamba")
        return
    python, folder, their_pace = bench.options.forge.absolute(), bench.tmpfs / "parquet", None
    for name in "bench-calls", "bench-calls-10x":
        database = bench.conversion(bench.case(name))()
        ours, rows, _ = run_python(bench, python, OURS)
        size = sum(file.stat().st_size for file in folder.iterdir())
        if not their_pace:
            theirs, their_rows, _ = run_python(bench, python, THEIRS)
            their_pace = theirs.seconds / their_rows
        shutil.rmtree(folder)
        yield {"case": name, "rows": f"{rows:,}", "pt2db": f"{ours.seconds:.1f} s",
               "read_sql": f"{their_pace * rows:.0f} s", "times as fast": f"{their_pace * rows / ours.seconds:.1f}",
               "peak memory": megabytes(ours.peak_bytes), "files": megabytes(size),
               "database": megabytes(database.output_bytes)}
