"""Runs pt2db, and reads what it wrote."""

import functools
import os
import platform
import sqlite3
from pathlib import Path

from .process import GIB, run

SANITIZER_STATUS = 99   # theirs is 1 by default, which the program uses too


@functools.cache
def sanitizers(program):
    image = Path(program).read_bytes()
    return {name for name in ("asan", "tsan", "msan") if f"__{name}_init".encode() in image}


def address_space(program):
    """Sanitizers reserve terabytes, so such a build runs without the cap."""
    return None if sanitizers(program) else 16 * GIB


@functools.cache
def fixed_addresses():
    """Older sanitizers cannot cope with all the randomisation of newer kernels.  A container may forbid this."""
    prefix = ["setarch", platform.machine(), "-R"]
    return prefix if run([*prefix, "true"]).returncode == 0 else []


def command_for(program, *args):
    return [*(fixed_addresses() if sanitizers(program) else ()), str(program), *map(str, args)]


def environment(home):
    """HOME is replaced, so that the user's build-id cache plays no part."""
    stop = f"exitcode={SANITIZER_STATUS}:halt_on_error=1"
    return {**os.environ, "HOME": str(home), "ASAN_OPTIONS": f"{stop}:allocator_may_return_null=1",
            "TSAN_OPTIONS": stop, "UBSAN_OPTIONS": f"{stop}:print_stacktrace=1"}


class Database(sqlite3.Connection):
    """With the `path` of its file, and the `summary` that the conversion printed."""

    def rows(self, sql, *parameters):
        return self.execute(sql, parameters).fetchall()

    def column(self, sql, *parameters):
        return [value for value, in self.execute(sql, parameters)]

    def value(self, sql, *parameters):
        value, = self.column(sql, *parameters)
        return value


def open_database(path):
    """For reading only."""
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, factory=Database)
    db.path = path
    return db


class Program:
    """A build of pt2db, with a folder to work in."""

    def __init__(self, path, scratch):
        self.path, self.scratch, self.home, self.databases = path, scratch, scratch / "home", []
        self.home.mkdir()

    def run(self, *args, under=(), **options):
        """`under` is a command that runs it.  Whatever the input, it must end in an orderly way."""
        result = run([*under, *command_for(self.path, *args)], address_space=address_space(self.path),
                     **{"cwd": self.scratch, "env": environment(self.home), **options})
        assert 0 <= result.returncode <= 3, f"exit status {result.returncode}: {result.stderr}"
        return result

    def output(self, *args, **options):
        """What it prints, where it must succeed."""
        result = self.run(*args, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def convert_with(self, *args, **options):
        """`args` ends with the input."""
        path = self.scratch / f"{len(self.databases)}.db"
        result = self.run(*args, path, **options)
        assert result.returncode == 0, result.stderr
        db = open_database(path)
        db.summary = result.stderr
        self.databases.append(db)
        return db

    def convert(self, case, *args, **options):
        return self.convert_with(*case.args, *args, case.input, cwd=case.folder, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for db in self.databases:
            db.close()
