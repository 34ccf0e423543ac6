"""Asks a build what it offers: its options, its queries, its Python package, and the relations of a database."""

import importlib
import inspect
import json
import re
import sys

from tests import ROOT


def options(pt2db):
    """Those that --help lists, long and short."""
    listed = re.findall(r"^  (?:-\w,|   ) --.*?(?=  |$)", pt2db.output("--help"), re.M)
    return sorted(set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", " ".join(listed))))


def queries(pt2db):
    listing = pt2db.output("query", "--help")
    return {name: describe_query(pt2db.output("query", name, "--help"))
            for name in re.findall(r"^([a-z-]+)(?: \w+=\w+)*  +\S.*\?$", listing, re.M)}


def describe_query(text):
    """Each parameter's unit and default and whether it is required, and each column's unit."""
    def entries(heading):
        section = re.search(rf"^{heading}:\n((?:  .*\n)*)", text, re.M)
        return re.findall(r"^  (\w+) \[(.*?)(, required)?\] ?(.*)", section[1] if section else "", re.M)

    def default(meaning):
        return (stated := re.search(r"; (\S+) by default", meaning)) and stated[1]

    return {"parameters": {name: {"unit": unit, "required": bool(required), "default": default(meaning)}
                           for name, unit, required, meaning in entries("Parameters")},
            "columns": {name: unit for name, unit, _, _ in entries("Columns")}}


def catalogue(pt2db):
    """What programs are told of each query, without the text for people."""
    described = json.loads(pt2db.output("query", "--help", "--format", "json"))
    return {query["name"]: {part: {entry.pop("name"): entry for entry in query[part]}
                            for part in ("parameters", "columns")} for query in described["queries"]}


def python_names():
    """The public ones of this tree's package.  A function has its parameters, and a class its bases.
    The methods that come from queries are left out: the catalogue holds those."""
    def describe(thing):
        if inspect.isclass(thing):
            return [base.__name__ for base in thing.__mro__[1:-1]]
        parameters = inspect.signature(thing).parameters.values() if inspect.isfunction(thing) else []
        return [[each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
                for each in parameters]

    sys.path.append(str(ROOT / "src/python"))
    package = importlib.import_module("pt2db")
    things = {name: getattr(package, name) for name in package.__all__}
    for owner, thing in list(things.items()):
        things |= {f"{owner}.{name}": member for name, member in vars(thing).items()
                   if name in getattr(thing, "__all__", [name]) and name[0] != "_"
                   and not hasattr(member, "__signature__")}
    return {name: describe(thing) for name, thing in sorted(things.items())}


def relations(db):
    """The columns of each table and view, but for those that are storage."""
    names = db.column(r"""SELECT name FROM sqlite_master WHERE type IN ('table', 'view')
                          AND name NOT LIKE '\_%' ESCAPE '\' AND name NOT LIKE 'sqlite%' ORDER BY name""")
    return {name: db.column("SELECT name FROM pragma_table_info(?)", name) for name in names}


def select(relation, columns):
    """In brackets, since SQLite takes a name in double quotes for a string if there is no such column."""
    return f"SELECT {', '.join(f'[{column}]' for column in columns)} FROM {relation}"
