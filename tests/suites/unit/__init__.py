"""The C unit tests."""
