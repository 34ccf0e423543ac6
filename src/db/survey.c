/* Writes what only a survey has, for the sake of its zooms. In other conversions these tables stay empty. */
#include "db/stages.h"

#include "plan/plan.h"

struct example_row {
    u64 symbol_id, call_ns, elapsed_ns;
};

static int compare_examples(const void *left, const void *right)
{
    const struct example_row *a = left, *b = right;
    if (a->symbol_id != b->symbol_id)
        return compare_u64(a->symbol_id, b->symbol_id);
    return a->call_ns != b->call_ns ? compare_u64(a->call_ns, b->call_ns)
                                    : compare_u64(a->elapsed_ns, b->elapsed_ns);
}

/* They are sorted, since the indexes of functions are not the same from run to run. */
void write_examples(struct writer *writer, const struct examples *examples)
{
    VEC(struct example_row) rows = {0};
    if (examples) {
        const struct function_examples *own = examples->by_rank;
        BITSET_EACH (index, examples->functions) {
            u32 symbol_id =
                ids_of_symbol(writer->ids, graph_function_by_index(writer->setup->graph, (u32)index)->symbol);
            VEC_EACH (call, &own->calls)
                VEC_PUSH(&rows, (struct example_row){symbol_id, call->call_ns, call->elapsed_ns});
            own++;
        }
    }
    VEC_SORT(&rows, compare_examples);
    struct row_table table = row_table_open(writer, TABLE(_short_calls));
    VEC_EACH (row, &rows)
        row_table_add(
            &table, table.count + 1,
            ROW(_short_calls, .symbol_id = row->symbol_id, .time = row->call_ns, .elapsed = row->elapsed_ns));
    row_table_close(&table);
    VEC_FREE(&rows);
}

void write_extents(struct writer *writer)
{
    const struct plan *plan = stitcher_plan(writer->stitcher);
    struct row_table table = row_table_open(writer, TABLE(_extents));
    for (size_t i = 0; i < plan->stream_count; i++)
        VEC_EACH (note, &plan->streams[i].notes)
            row_table_add(&table, table.count + 1,
                          ROW(_extents, .digest = note->digest, .cut = note->cut, .cut_time = note->cut_ns));
    row_table_close(&table);
}
