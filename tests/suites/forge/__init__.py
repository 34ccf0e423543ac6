"""The Python package with pyarrow and DuckDB, which come from conda-forge."""
