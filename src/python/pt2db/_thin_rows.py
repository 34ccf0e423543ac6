"""The columns of `samples`, `calls` and their views, worked out from the thin rows as schema/ does it in SQL."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy
import pandas
from numpy.typing import NDArray

from ._bulk import Batch, Lookups, Numbers, damaged, read_numbers
from ._connection import Connection
from ._errors import Error

Column = Callable[[Batch], Any]


def _ipc(batch: Batch, instructions: Numbers, cycles: Numbers) -> NDArray[numpy.float64]:
    if not cycles.any():
        return numpy.zeros(len(cycles))
    ratio: NDArray[numpy.float64] = numpy.divide(instructions, cycles, numpy.zeros(len(cycles)), where=cycles != 0)
    hundredths = ratio * 100
    rounded: NDArray[numpy.float64] = numpy.rint(hundredths) / 100
    # Versions of SQLite differ in how they round a half, so it is asked.
    is_half = abs(hundredths % 1 - 0.5) < 1e-6
    halves, places = numpy.unique(ratio[is_half], return_inverse=True)
    ask = batch.lookups.connection.value
    rounded[is_half] = numpy.array([ask("SELECT round(?, 2)", half) for half in halves.tolist()], float)[places]
    return rounded


def _own(column: str) -> Column:
    return lambda batch: batch.own(column)


def _of_run(column: str) -> Column:
    return lambda batch: batch.of_run(column)


def _number(column: str, key: Column) -> Column:
    return lambda batch: batch.number(column, key(batch))


def _name(column: str, key: Column) -> Column:
    return lambda batch: batch.name(column, key(batch))


def _sum(*terms: Column) -> Column:
    return lambda batch: sum(term(batch) for term in terms)


def _of_thread(columns: Mapping[str, Column]) -> dict[str, Column]:
    return {"pid": _number("threads.pid", columns["thread_id"]),
            "tid": _number("threads.tid", columns["thread_id"]),
            "command": _name("comms.comm", columns["comm_id"]),
            "IPC": lambda batch: _ipc(batch, columns["insn_count"](batch), columns["cyc_count"](batch))}


# ---- Samples ----

def _site(batch: Batch) -> Numbers:
    return batch.own("value") >> 7


SAMPLES: dict[str, Column] = {
    "id": lambda batch: batch.ids,
    **{name: _number(f"_sites.{name}", _site) for name in """evsel_id dso_id symbol_id sym_offset ip to_dso_id
        to_symbol_id to_sym_offset to_ip branch_type insn_count""".split()},
    **{name: _number(f"_contexts.{name}", _of_run("context_id"))
       for name in "machine_id thread_id comm_id cpu in_tx".split()},
    **{name: _of_run(name) for name in "time weight transaction_ data_src call_path_id".split()},
    "period": _sum(_number("_sites.period", _site), _of_run("period")),
    "cyc_count": lambda batch: batch.of_run("cycles") * (batch.own("value") & 127 == 0),
    "flags": lambda batch: (SAMPLES["branch_type"](batch)
                            | batch.number("_contexts.flags", batch.of_run("context_id"))),
    "ip_hex": lambda batch: batch.hex("_sites.ip", _site(batch)),
    "to_ip_hex": lambda batch: batch.hex("_sites.to_ip", _site(batch)),
}
SAMPLES |= {
    **_of_thread(SAMPLES),
    "event": _name("selected_events.name", SAMPLES["evsel_id"]),
    "symbol": _name("symbols.name", SAMPLES["symbol_id"]),
    "to_symbol": _name("symbols.name", SAMPLES["to_symbol_id"]),
    "dso_short_name": _name("dsos.short_name", SAMPLES["dso_id"]),
    "to_dso_short_name": _name("dsos.short_name", SAMPLES["to_dso_id"]),
    "branch_type_name": _name("branch_types.name", SAMPLES["branch_type"]),
}

# ---- Calls ----

FLAG_NAMES = pandas.Categorical(["", "no call", "no return", "no call/return", *["jump"] * 4])
# The view knows the names of the kinds, so it is asked for one call of each.
KINDS = """(SELECT number AS id, (SELECT kind FROM calls WHERE id = example) AS name
            FROM (SELECT kind AS number, max((SELECT id FROM _calls WHERE group_id = g.id)) AS example
                  FROM _call_groups AS g GROUP BY kind))"""


def _of_group(column: str) -> Column:
    return _number(f"_call_groups.{column}", _own("group_id"))


def _call_time(batch: Batch) -> Any:
    if batch.lookups.connection.format == 1:
        return _of_group("first_time")(batch) + batch.own("time")
    return batch.of_run("time")


def _kind(batch: Batch) -> pandas.Categorical:
    kinds: Numbers = _of_group("kind")(batch)
    return batch.lookups.names(KINDS, "name")[kinds]


def _continues_id(batch: Batch) -> Numbers:
    continued = numpy.zeros_like(batch.ids)
    ids, earlier = read_numbers(batch.lookups.connection, "resumed_calls", ["id", "continues_id"], batch.first,
                                batch.last)
    continued[ids - batch.first] = earlier
    return continued


CALLS: dict[str, Column] = {
    "id": lambda batch: batch.ids,
    **{name: _of_group(name) for name in "thread_id comm_id call_path_id parent_call_path_id depth".split()},
    **{name: _own(name) for name in "call_id branch_count insn_count cyc_count off_cpu_time interrupt_time".split()},
    "call_time": _call_time,
    "return_time": _sum(_call_time, _own("elapsed")),
    "elapsed_time": _own("elapsed"),
    "self_time": lambda batch: batch.own("elapsed") - batch.own("children_time"),
    "return_id": _sum(_own("call_id"), _own("branch_count"), _own("others")),
    "parent_id": lambda batch: batch.ids - batch.own("up"),
    "last_descendant_id": lambda batch: batch.ids + batch.own("descendants"),
    "continues_id": _continues_id,
    "kind": _kind,
    "flag_bits": lambda batch: batch.own("flags") + 4 * (_kind(batch) == "jump"),
    "flags": lambda batch: FLAG_NAMES[CALLS["flag_bits"](batch)],
    "ip": _number("call_paths.ip", _of_group("call_path_id")),
    "ip_hex": lambda batch: batch.hex("call_paths.ip", CALLS["call_path_id"](batch)),
    "symbol_id": _number("call_paths.symbol_id", _of_group("call_path_id")),
}
CALLS |= {**_of_thread(CALLS), "symbol": _name("symbols.name", CALLS["symbol_id"])}


@dataclass(frozen=True)
class Relation:
    name: str
    tables: tuple[str, str]   # of its rows, and of their runs
    columns: Mapping[str, Column]
    time_column: str

    def batches(self, connection: Connection, ranges: Iterable[tuple[int, int]]) -> Iterator[Batch]:
        """One for each range of ids."""
        lookups, batch = Lookups(connection), None
        for first, last in ranges:
            batch = Batch(lookups, self.tables, first, last, batch)
            yield batch

    def last_id(self, connection: Connection) -> int:
        return int(connection.value(f"SELECT max(id) FROM {self.tables[0]}") or 0)

    def column(self, batch: Batch, name: str) -> Any:
        if name not in self.columns:
            raise Error(f"{batch.lookups.connection.path}: this Python package does not know the column {name!r} of "
                        f"{self.name}; use a newer one")
        try:
            return self.columns[name](batch)
        except IndexError:   # an id that leads nowhere
            raise damaged(batch.lookups.connection, batch.table) from None


RELATIONS = {"samples": Relation("samples", ("_samples", "_runs"), SAMPLES, "time"),
             "calls": Relation("calls", ("_calls", "_call_runs"), CALLS, "call_time")}
