"""`make demo`, and the recording of the manual's example."""
