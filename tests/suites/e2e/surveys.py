"""What a survey and a zoom must hold, worked out from the whole conversion."""

from collections import namedtuple

from tests.tools.runners.process import output_of
from tests.tools.runners.program import command_for, environment, open_database
from .support import assert_same, samples

Row = namedtuple("Row", "id parent_id call_path_id thread_id comm_id kind depth flags call_time return_time self_time "
                        "off_cpu_time interrupt_time branch_count insn_count cyc_count continues_id last_descendant_id")
# These are the same to the last id.
SAME_RELATIONS = """function_totals call_path_totals call_paths branch_totals instructions inlined_totals
    context_switches symbols dsos threads comms""".split()
ERRORS = "SELECT id, kind, message, remedy, count, time, cpu, thread_id, ip, dso_id FROM errors"
RESUMED = "SELECT * FROM resumed_calls"


def convert_in_pieces(pt2db, build, case, size, *args):
    path = pt2db.scratch / f"{len(pt2db.databases)}.db"
    output_of(*command_for(build / "tests/tools/drivers/convert_in_pieces", *case.args, *args, case.input, path),
              cwd=case.folder, env={**environment(pt2db.home), "PIECE_SIZE": str(size)})
    pt2db.databases.append(open_database(path))
    return pt2db.databases[-1]


def rows_of(db):
    return list(map(Row._make, db.execute(f"SELECT {', '.join(Row._fields)} FROM calls WHERE id > 0 ORDER BY id")))


def ids_to_keep(whole, rows, threshold, function):
    """The long frames and those of the function; their ancestors; and the two ends of each suspended call of those."""
    has_time = whole.value("SELECT value FROM meta WHERE key = 'has_time'")
    named = set(whole.column("SELECT id FROM call_paths WHERE symbol_id IN "
                             "(SELECT symbol_id FROM function_names WHERE name = ?)", function))
    first_of = dict(whole.rows("SELECT id, first_id FROM resumed_calls"))
    lasts_of, wanted = {}, [row.id for row in rows if row.call_path_id in named
                            or (row.return_time - row.call_time if has_time else row.insn_count) >= threshold]
    for first, last, elapsed, instructions in whole.rows(
            "SELECT id, last_id, return_time - call_time, insn_count FROM logical_calls WHERE id <> last_id"):
        lasts_of.setdefault(first, []).append(last)
        wanted += [first] * ((elapsed if has_time else instructions) >= threshold)
    kept = {0}
    while wanted:
        if (number := wanted.pop()) not in kept:
            kept.add(number)
            wanted += [rows[number - 1].parent_id, first_of.get(number, 0), *lasts_of.get(number, ())]
    return sorted(kept)


def thinned(rows, kept):
    """The kept rows, numbered anew."""
    new_id = {old: new for new, old in enumerate(kept)}
    last_descendant = list(range(len(kept)))
    for old in reversed(kept[1:]):
        parent = new_id[rows[old - 1].parent_id]
        last_descendant[parent] = max(last_descendant[parent], last_descendant[new_id[old]])

    def link(old):
        while old not in new_id:
            old = rows[old - 1].continues_id
        return new_id[old]

    return [row._replace(id=new_id[row.id], parent_id=new_id[row.parent_id], continues_id=link(row.continues_id),
                         last_descendant_id=last_descendant[new_id[row.id]])
            for row in (rows[old - 1] for old in kept[1:])], new_id, link


class Whole:
    """A conversion with --calls-only or without, to hold several surveys to."""

    def __init__(self, db):
        self.db, self.rows = db, rows_of(db)
        self.relations = {sql: sorted(db.rows(sql), key=repr) for sql in
                          [ERRORS, *(f"SELECT * FROM {name}" for name in SAME_RELATIONS)]}
        self.events = [sample for sample in samples(db) if sample.event != "branches"]

    def assert_surveyed(self, survey, threshold, function=None):
        for sql, wanted in self.relations.items():
            assert_same(wanted, sorted(survey.rows(sql), key=repr), sql)
        assert_same(self.events, samples(survey), "samples")
        wanted, new_id, link = thinned(self.rows, ids_to_keep(self.db, self.rows, threshold, function))
        assert_same(wanted, rows_of(survey), "calls")
        assert_same([(new_id[own], link(continues), new_id[first], *rest)
                     for own, continues, first, *rest in self.db.rows(RESUMED) if own in new_id],
                    survey.rows(RESUMED), "resumed_calls")
        calls = sum(not row.continues_id for row in self.rows)
        stored = sum(not row.continues_id for row in wanted)
        assert survey.value("SELECT total(calls) FROM unstored_calls") == calls - stored


SUBTREE = """SELECT t.tid, c.kind, c.depth, c.flags, c.call_time, c.return_time, c.self_time, c.off_cpu_time,
                    c.interrupt_time, c.branch_count, c.insn_count, s.name, p.ip
             FROM calls AS top CROSS JOIN calls AS c ON c.id BETWEEN top.id AND top.last_descendant_id
             CROSS JOIN threads AS t ON t.id = c.thread_id CROSS JOIN call_paths AS p ON p.id = c.call_path_id
             CROSS JOIN symbols AS s ON s.id = p.symbol_id WHERE top.id = ? ORDER BY c.id"""
ANCESTORS = """WITH RECURSIVE up (id) AS (SELECT ? UNION ALL SELECT parent_id FROM up JOIN calls USING (id) WHERE depth)
               SELECT c.depth, c.kind, s.name, p.ip, d.long_name FROM up CROSS JOIN calls AS c USING (id)
               CROSS JOIN call_paths AS p ON p.id = c.call_path_id CROSS JOIN symbols AS s ON s.id = p.symbol_id
               CROSS JOIN dsos AS d ON d.id = s.dso_id"""


def zoom(pt2db, survey, *args, **options):
    """`args` is a call's id or --time, and any other options."""
    return pt2db.convert_with("zoom", survey.path, *args, **options)


def zoomed_call(detail):
    return detail.value("SELECT value FROM meta WHERE key = 'zoomed_call_id'")


def id_in_whole(whole, survey, call):
    """Calls that agree in all this are either all in the survey or not."""
    key = "call_path_id, thread_id, call_time, return_time, insn_count, branch_count"
    twins = f"SELECT id FROM calls WHERE ({key}) = (?, ?, ?, ?, ?, ?) ORDER BY id"
    row, = survey.rows(f"SELECT {key} FROM calls WHERE id = ?", call)
    return whole.column(twins, *row)[survey.column(twins, *row).index(call)]


def assert_zooms(pt2db, whole, survey, call, *args):
    """The call comes back as the whole conversion has it, under the same callers."""
    detail, true_id = zoom(pt2db, survey, call, *args), id_in_whole(whole, survey, call)
    assert_same(whole.rows(ANCESTORS, true_id), detail.rows(ANCESTORS, zoomed_call(detail)), f"callers of {call}")
    assert_same(whole.rows(SUBTREE, true_id), detail.rows(SUBTREE, zoomed_call(detail)), f"frames of {call}")
    assert "warning" not in detail.summary
    return detail


def whole_call_ids(survey):
    return survey.column("SELECT id FROM calls WHERE id > 0 AND flags & 3 = 0")
