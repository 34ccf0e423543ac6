"""The tests themselves: a folder for each suite."""
