"""Pins a release: writes down what its program does, so that every later build can be held to it."""
