"""A release's queries, parameters, options and exit statuses are all still there."""

from tests.tools.pin import interface
from tests.tools.pin.command_line import exit_status
from tests.tools.pin.pin import all_pins


def test_the_first_release_is_pinned():
    """Without a pin, every other test here would be skipped."""
    assert "0.1.0" in [pin.version for pin in all_pins()]


def test_queries_keep_their_parameters_and_columns(pt2db, pin):
    queries = interface.queries(pt2db)
    for name, released in pin.interface["queries"].items():
        assert name in queries
        assert released["columns"].items() <= queries[name]["columns"].items(), name
        parameters = queries[name]["parameters"]
        for key, old in released["parameters"].items():
            assert key in parameters, name
            assert set(old["unit"].split("|")) <= set(parameters[key]["unit"].split("|")), (name, key)
            assert old["default"] in (None, parameters[key]["default"]), (name, key)
        assert [key for key, new in parameters.items()
                if new["required"] and not released["parameters"].get(key, {}).get("required")] == [], name


def test_programs_are_told_of_the_queries_as_they_were(pt2db, pin):
    """0.1.0 had no such catalogue."""
    catalogue = interface.catalogue(pt2db)
    for name, parts in pin.interface.get("catalogue", {}).items():
        for part, entries in parts.items():
            for key, old in entries.items():
                new = catalogue[name][part][key]
                assert set(old["unit"].split("|")) <= set(new["unit"].split("|")), (name, key)
                assert old.keys() <= new.keys(), (name, key)
                assert new.get("required", False) <= old.get("required", False), (name, key)


def test_python_keeps_its_names_and_signatures(pin):
    """A function may gain parameters that have defaults and take only keywords.  0.1.0 had no package."""
    names = interface.python_names()
    for name, released in pin.interface.get("python", {}).items():
        assert [each for each in names[name] if each in released] == released, name
        added = [each for each in names[name] if each not in released and isinstance(each, list)]
        assert all(kind == "KEYWORD_ONLY" and default for _, kind, default in added), name


def test_help_lists_every_option(pt2db, pin):
    assert set(pin.interface["options"]) <= set(interface.options(pt2db))


def test_command_lines_end_as_they_did(pt2db, pin, samples):
    """Those that end with 0 use every command and option.  A pin leaves out the lines of earlier ones."""
    released = pin.interface["exit_statuses"]
    assert {line: exit_status(pt2db, line, samples) for line in released} == released
