"""The SQL that is built into the program, as it describes it: the ready queries, and the shadows of older formats."""

import functools
import inspect
import json
import keyword
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas

from . import _program
from ._errors import Error, ProgramNotFound, UsageError
from ._words import argument_word

# The lines of a query's header that are for the program.
SETTING = re.compile(r"(Needs|SQLite|Refusals|Remarks|If empty|Brief|Heading|Hidden|Layout): ")


def python_name(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


@dataclass(frozen=True)
class Query:
    name: str
    header: list[str]
    parameters: dict[str, str]   # the unit of each
    required: list[str]
    columns: dict[str, str]      # likewise

    def words(self, arguments: Mapping[str, object]) -> list[str]:
        """None takes the default.  It is for the program to refuse a name or a value."""
        given = {name.removesuffix("_"): value for name, value in arguments.items() if value is not None}
        return [self.name, *(argument_word(name, self.parameters.get(name, ""), given[name]) for name in given)]

    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter
        # A query's subject may be given by position even where it has a default, as in call_tree(4711).
        subjects = self.required or [name for name in list(self.parameters)[:1] if name in ("call", "function")]
        first = [kind(python_name(name), kind.POSITIONAL_OR_KEYWORD, default=kind.empty if self.required else None)
                 for name in subjects]
        rest = [kind(python_name(name), kind.KEYWORD_ONLY, default=None)
                for name in self.parameters if name not in subjects]
        first.insert(0, kind("self", kind.POSITIONAL_OR_KEYWORD))
        return inspect.Signature(first + rest, return_annotation=pandas.DataFrame)

    def docstring(self) -> str:
        text = "\n".join(line for line in self.header if not SETTING.match(line))
        for name in self.parameters:
            text = text.replace(f"\n  {name} [", f"\n  {python_name(name)} [", 1)
        return re.sub("\n{3,}", "\n\n", text)

    def method(self) -> Callable[..., pandas.DataFrame]:
        """For a class that has the method `query`."""
        signature = self.signature()

        def method(*positional: Any, **keywords: Any) -> Any:
            # The keywords go on unchecked, since the program suggests what a wrong one was meant to be.
            arguments = signature.bind_partial(*positional).arguments
            return arguments.pop("self").query(self.name, **arguments, **keywords)

        method.__name__ = python_name(self.name)
        method.__qualname__ = f"Database.{method.__name__}"
        method.__doc__ = self.docstring()
        setattr(method, "__signature__", signature)
        return method


@dataclass(frozen=True)
class Catalog:
    queries: dict[str, Query]   # by the name of the method
    shadows: dict[str, str]     # the SQL, by a name such as format-1

    def query(self, name: str) -> Query:
        if python_name(name) not in self.queries:
            raise UsageError(f"there is no query {name!r}; there are {', '.join(self.queries)}")
        return self.queries[python_name(name)]


def _query(entry: Mapping[str, Any]) -> Query:
    parameters, columns = ({field["name"]: field["unit"] for field in entry[key]} for key in ("parameters", "columns"))
    required = [field["name"] for field in entry["parameters"] if field.get("required")]
    return Query(entry["name"], entry["help"], parameters, required, columns)


@functools.cache
def _ask(program: str, changed_ns: int) -> Catalog:
    try:
        described = json.loads(_program.run(program, ["query", "--help", "--format=json"]).output)
    except (Error, ValueError) as error:
        cause = error if isinstance(error, Error) else "it does not describe its queries"
        raise ProgramNotFound(f"{program} is not a working pt2db of version 0.3 or later: {cause}") from None
    return Catalog({python_name(entry["name"]): _query(entry) for entry in described["queries"]},
                   {name: "\n".join(lines) for name, lines in described["shadows"].items()})


def catalog_of(program: str) -> Catalog:
    """The program is asked again only if it has been replaced."""
    return _ask(program, os.stat(_program.find(program)).st_mtime_ns)
