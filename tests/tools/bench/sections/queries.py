"""Queries, each on a new connection; with EXPORTER=1, some beside their equivalents on the exporter's database"""

import re
import sqlite3
import time
from collections import defaultdict
from contextlib import closing

from tests import ROOT
from ..bench import Run
from .exporter import export

ORDER = 45
QUERIES = ROOT / "queries"
FUNCTION = "sqlite3_step"
SPAN = {"from": "sqlite3_prepare_v2", "to": FUNCTION}

# The exporter stores no branch that was not taken, so its branch-bias gives only half of the answer.
EQUIVALENTS = {
    "functions": """
        WITH own AS (SELECT call_path_id AS id, sum(return_time - call_time) AS time, count(*) AS calls
                     FROM calls GROUP BY call_path_id),
             below AS (SELECT parent_id AS id, sum(time) AS time FROM own JOIN call_paths USING (id) GROUP BY parent_id)
        SELECT name, sum(own.time - coalesce(below.time, 0)) AS self, sum(own.time), sum(calls)
        FROM own LEFT JOIN below USING (id) JOIN call_paths p USING (id) JOIN symbols s ON s.id = p.symbol_id
        GROUP BY s.id ORDER BY self DESC LIMIT 20""",
    "slowest-calls": """
        SELECT c.id, return_time - call_time AS elapsed, insn_count, call_time
        FROM calls c JOIN call_paths p ON p.id = c.call_path_id JOIN symbols s ON s.id = p.symbol_id
        WHERE s.name = :function ORDER BY elapsed DESC LIMIT 10""",
    "branch-bias": """
        SELECT count(*) AS taken, ip, (SELECT name FROM symbols WHERE id = symbol_id)
        FROM samples WHERE branch_type = 9 GROUP BY ip ORDER BY taken DESC LIMIT 20""",
}


def answer(database, sql, arguments):
    with closing(sqlite3.connect(database)) as db:
        if "other." in sql:
            db.execute("ATTACH ? AS other", (str(database),))
        return db.execute(sql, defaultdict(lambda: None, arguments)).fetchall()


def job(database, sql, arguments):
    def timed():
        began = time.perf_counter()
        answer(database, sql, arguments)
        return Run(time.perf_counter() - began)
    return timed


def shown(result):
    return f"{result.seconds * 1000:,.1f} ms"


def requests(database, texts):
    """Each query's label, text and arguments.  A call is the function's slowest, and the other one a typical call."""
    call, *_, moment, _, _ = answer(database, texts["slowest-calls"], {"function": FUNCTION})[0]
    *_, typical = answer(database, texts["blame"], {"call": call})[0]
    values = {"function": FUNCTION, "call": call, "other_call": typical, "time": moment, **SPAN}
    for name, sql in texts.items():
        required = re.findall(r"^--   (\w+) \[\w+, required]", sql, re.M)
        yield name, sql, {key: values.get(key) for key in required}
    yield "callers by=line", texts["callers"], {"function": FUNCTION, "by": "line"}
    span, until, *_ = answer(database, texts["spans"], SPAN)[0]
    yield "blame until=", texts["blame"], {"call": span, "until": until}


def run(bench):
    texts = {path.stem: path.read_text() for path in sorted(QUERIES.glob("*.sql"))}
    bench.conversion(bench.case("bench-calls-10x"))()
    rows = {}
    for name, sql, arguments in requests(bench.output, texts):
        ours, = bench.compare(job(bench.output, sql, arguments))
        rows[name] = {f"query (of {FUNCTION})": name, "bench-calls-10x": shown(ours)}

    if bench.options.exporter:
        bench.conversion(bench.case("bench-calls"))()
        for name, row in rows.items():
            row.update({"bench-calls": "", "exporter's": "", "times as fast": ""})
            if name in EQUIVALENTS:
                arguments = {"function": FUNCTION} if name == "slowest-calls" else {}
                ours, theirs = bench.compare(job(bench.output, texts[name], arguments),
                                             job(export(bench)[1], EQUIVALENTS[name], arguments))
                row.update({"bench-calls": shown(ours), "exporter's": shown(theirs),
                            "times as fast": f"{theirs.seconds / ours.seconds:.0f}"})
    yield from rows.values()
