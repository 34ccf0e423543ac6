"""One module for each table of `make bench`.

A module's docstring is its heading, ORDER is its place, and run(bench) yields its rows as dictionaries from
column to text.  To add a table, add a module.
"""
