"""Tests that are slow or need large packages: only `make test-full` runs them."""
