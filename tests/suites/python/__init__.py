"""The Python package, with pandas and matplotlib alone."""
