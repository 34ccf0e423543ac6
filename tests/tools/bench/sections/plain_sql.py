"""SQL as people first write it, on bench-calls-10x, each on a new connection"""

from .queries import FUNCTION, answer, job, shown

ORDER = 46
STATEMENTS = {
    "a function's calls joined to their children": """
        SELECT c.symbol, count(*) FROM calls_view p JOIN calls_view c ON c.parent_id = p.id
        WHERE p.symbol = :function GROUP BY 1""",
    "the same calls joined to their call sites": """
        SELECT i.file, i.line, count(*) FROM calls_view c JOIN samples s ON s.id = c.call_id
        JOIN instructions i ON i.symbol_id = s.symbol_id AND i.sym_offset = s.sym_offset
        WHERE c.symbol = :function GROUP BY 1, 2""",
    "the calls that began in 10 us": "SELECT * FROM calls_view WHERE call_time BETWEEN :time AND :time + 10000",
    "the next 20 samples, ORDER BY time": "SELECT * FROM samples_view WHERE time >= :time ORDER BY time LIMIT 20",
    "every call": "SELECT sum(return_time - call_time) FROM calls",
}
MIDDLE = "SELECT time FROM samples WHERE id = (SELECT value / 2 FROM meta WHERE key = 'sample_count')"


def run(bench):
    bench.conversion(bench.case("bench-calls-10x"))()
    arguments = {"function": FUNCTION, "time": answer(bench.output, MIDDLE, {})[0][0]}
    for name, sql in STATEMENTS.items():
        yield {"statement": name, "time": shown(*bench.compare(job(bench.output, sql, arguments)))}
