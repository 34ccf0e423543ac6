"""Python's values as words of the program's command line.  A number that stands for a time is always nanoseconds."""

import datetime
import numbers
import os
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Union

import numpy
import pandas

from ._errors import UsageError

PathLike = Union[str, os.PathLike[str]]
# The options that add up when they are repeated.  Of any other, the program would keep only the last value.
LISTS = frozenset({"function", "inlines", "cpu", "pid", "tid", "comms"})


def full_path(path: PathLike) -> Path:
    """It stays right when a notebook changes its folder, and the program cannot take it for an option."""
    return Path(os.path.expanduser(path)).absolute()


def is_several(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, (str, bytes))


def check_exact(value: object) -> None:
    if isinstance(value, (float, numpy.floating)) and 1 << 53 < abs(float(value)) <= 1 << 64:
        raise UsageError(f"{value} is a float, too coarse for an address or time of this size. A row of a frame may "
                         "have only floats, so take the value from its column")


def nanoseconds(value: object) -> int | None:
    """Of a number or a duration; else None."""
    if isinstance(value, (datetime.timedelta, numpy.timedelta64)):
        return int(pandas.Timedelta(value).value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if not isinstance(value, numbers.Real) or not numpy.isfinite(float(value)):
        return None
    check_exact(value)
    if 0 < float(value) < 0.5:
        raise UsageError(f"{value} is less than a nanosecond; a number is ns, not seconds")
    return round(float(value))


def word(value: object) -> str:
    if isinstance(value, (datetime.timedelta, numpy.timedelta64)):
        return str(nanoseconds(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, os.PathLike) or isinstance(value, str) and value.startswith("~/"):
        return str(full_path(value))
    if not isinstance(value, (str, numbers.Real)):
        raise UsageError(f"expected one number or text, not {type(value).__name__}")
    check_exact(value)
    # pandas turns the integers of a row into floats if another of its columns has those.
    return str(int(value) if isinstance(value, (float, numpy.floating)) and float(value).is_integer() else value)


def _time_word(value: object) -> str:
    """The program would read a number with a fraction as seconds."""
    ns = nanoseconds(value)
    return word(value if ns is None else ns)


def _range_end(value: object) -> str:
    """--time takes seconds."""
    ns = nanoseconds(value)
    if ns is None:
        return "" if value is None else word(value)
    return "{}.{:09}".format(*divmod(max(ns, 0), 10**9))


def _option_values(name: str, value: Any) -> list[str]:
    if name == "time" and not isinstance(value, str):
        if not is_several(value) or len(value) != 2:
            raise UsageError(f"time={value!r}: expected (start, stop) in ns, or text as for --time")
        return [",".join(map(_range_end, value))]
    if not is_several(value):
        return [_time_word(value) if name in ("survey", "min_ns") else word(value)]
    if name == "shard":
        return ["/".join(map(word, value))]
    if name not in LISTS:
        raise UsageError(f"{name} takes one value, not {type(value).__name__}")
    if len(value) == 0:
        raise UsageError(f"{name} is empty; leave it out for all")
    return [word(item) for item in value]


def option_words(options: Mapping[str, Any]) -> list[str]:
    """True is an option without a value, None and False leave it out, and a list repeats it.  `args` has bare words."""
    words: list[str] = []
    raw: list[str] = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if name == "args":
            raw += shlex.split(value) if isinstance(value, str) else [] if value is None else map(word, value)
        elif isinstance(value, (bool, numpy.bool_)):
            words += [option] if value else []
        elif value is not None:
            words += [f"{option}={text}" for text in _option_values(name, value)]
    return words + raw


def argument_word(name: str, unit: str, value: object) -> str:
    """For a query's parameter with this unit."""
    if isinstance(value, (bool, numpy.bool_)):
        value = "yes" if value else "no"
    return f"{name}={_time_word(value) if unit in ('ns', 'time') else word(value)}"
