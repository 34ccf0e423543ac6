"""Judges a database against the contract and against the truth of its case."""
