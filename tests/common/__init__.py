"""What the generators, the checker, the tests and the benchmarks share."""
