"""How the package tells of failures, of losses, and of what rows cannot say."""

import contextlib
import inspect
import logging
import warnings
from collections.abc import Iterator

PREFIX = "pt2db: "   # of each remark and error, the program's too


class Error(RuntimeError):
    """The job was not done.  If the program failed, this has its message, and its exit status."""

    status: int | None = None


class UsageError(Error, ValueError):
    """An option or argument is wrong."""


class ProgramNotFound(Error):
    """The program pt2db cannot be run, or is too old for this package."""


class HolesError(Error):
    """Something was lost, and `strict=True` was given.  The database is written all the same."""


class HolesWarning(UserWarning):
    """Something was lost, so counts and times may be too low."""


def log_remark(remark: str) -> None:
    logging.getLogger("pt2db").warning("%s%s", PREFIX, remark)


def warn_of_holes(message: str) -> None:
    """The warning names the user's line, however deep in the package this is called."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, HolesWarning, stacklevel=level)


@contextlib.contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}; install it, or pt2db[{extra}]", name=error.name) from None
