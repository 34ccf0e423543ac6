"""Runs pt2db, perf and other programs under limits on time and memory."""
