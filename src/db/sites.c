/* What samples refer to: their distinct branches, and the threads and CPUs that they ran in. */
#include "db/writer.h"

/* With fewer, SQLite begins with them and sorts all samples for "WHERE thread_id = 1 ORDER BY id LIMIT 1". */
enum { LEAST_CONTEXTS_FOR_THE_PLANNER = 64 };

static bool add_site(void *context, struct btree_batch *batch, u32 id)
{
    const struct writer *writer = context;
    if (!id) {
        btree_batch_add_integers(batch, 0, (i64[]){0}, 1);
        return true;
    }
    u64 count = writer->edge_counts[id - 1];
    if (!count)
        return false;
    const struct edge *edge = writer->catalog->edges.items[id - 1];
    const struct edge_key *key = &edge->key;
    const struct symbol *from = edge->symbol, *to = edge->to_symbol;
    bool is_branch = key->event == EVENT_BRANCHES;
    const i64 row[] = {(i64)count,
                       writer->catalog->event_ids.items[key->event],
                       is_branch ? 1 : (i64)key->count,
                       from ? from->image->row_id : 0,
                       from ? from->row_id : 0,
                       from ? (i64)(region_offset_of(key->region, key->ip) - from->start) : 0,
                       (i64)key->ip,
                       to ? to->image->row_id : 0,
                       to ? to->row_id : 0,
                       to ? (i64)(region_offset_of(key->to_region, key->to_ip) - to->start) : 0,
                       (i64)key->to_ip,
                       key->type,
                       edge->instructions};
    btree_batch_add_integers(batch, id, row, COUNT_OF(row));
    return true;
}

static void write_contexts(struct writer *writer)
{
    struct row_table table = row_table_open(writer, "_contexts");
    table.least_noted = LEAST_CONTEXTS_FOR_THE_PLANNER;
    row_table_add_integers(&table, 0, (i64[]){0}, 1);
    VEC_EACH (each, &writer->catalog->contexts) {
        const struct context *context = *each;
        const struct actor *actor = context->actor;
        const i64 row[] = {actor->thread->machine->row_id,
                           actor->thread->row_id,
                           actor->command ? actor->command->row_id : 0,
                           context->cpu,
                           (context->state & STATE_IN_TRANSACTION) != 0,
                           context->state};
        row_table_add_integers(&table, context->row_id, row, COUNT_OF(row));
    }
    row_table_close(&table);
}

void write_sites(struct writer *writer)
{
    writer_write_table(writer, "_sites", writer->catalog->edges.count + 1, add_site, writer);
    writer->result->rowless_branches = flow_progress(writer->flow).skipped_branches;
    for (size_t i = 0; i < writer->catalog->edges.count; i++) {
        const struct edge *edge = writer->catalog->edges.items[i];
        u64 branches = edge->key.event == EVENT_BRANCHES ? writer->edge_counts[i] : 0;
        writer->result->branches += branches;
        writer->result->rowless_branches += setup_selects_edge(flow_setup(writer->flow), edge) ? 0 : branches;
    }
    write_contexts(writer);
}
