/* The frames, their groups and paths, and the totals of each function. */
#include "db/writer.h"

#include "base/pipeline.h"
#include "btree/index.h"

struct call_writer {
    struct calls *calls;
    struct btree_table *table;
    struct btree_index *index;
};

struct call_item {
    struct call_chunk chunk;
    struct btree_batch *pages;
    VEC(u32) keys;
};

static bool produce(void *context, void *item)
{
    return calls_next_chunk(((struct call_writer *)context)->calls, &((struct call_item *)item)->chunk);
}

static void group(void *context, void *item, unsigned worker)
{
    (void)worker;
    calls_group(((struct call_writer *)context)->calls, &((struct call_item *)item)->chunk);
}

static void number(void *context, void *item)
{
    calls_number(((struct call_writer *)context)->calls, &((struct call_item *)item)->chunk);
}

static void encode_row(void *context, const struct call_row *call)
{
    enum { RARE_COLUMNS = 3 };
    struct call_item *item = context;
    const struct frame *frame = &call->frame;
    const i64 row[] = {call->group_id,
                       (i64)frame->call_id,
                       (i64)(frame->call_ns - call->first_call_ns),
                       (i64)(call->id - call->parent_id),
                       (i64)frame->tally.branches,
                       (i64)frame->tally.instructions,
                       (i64)frame->descendants,
                       (i64)frame->elapsed_ns,
                       (i64)frame->children_ns,
                       (i64)(frame->return_id - frame->call_id - frame->tally.branches),
                       (i64)frame->tally.cycles,
                       frame->flags,
                       (i64)frame->off_cpu_ns,
                       (i64)frame->interrupt_ns};
    bool is_rare = frame->flags | frame->off_cpu_ns | frame->interrupt_ns;
    btree_batch_add_integers(item->pages, (i64)call->id, row, COUNT_OF(row) - (is_rare ? 0 : RARE_COLUMNS));
    item->keys.items[item->keys.count++] = call->group_id;
}

static void encode(void *context, void *next, unsigned worker)
{
    (void)worker;
    struct call_writer *calls = context;
    struct call_item *item = next;
    if (!item->pages)
        item->pages = btree_batch_new();
    item->keys.count = 0;
    VEC_RESERVE(&item->keys, item->chunk.count);
    calls_each(calls->calls, &item->chunk, encode_row, item);
    btree_index_add(calls->index, (i64)item->chunk.first_id, item->keys.items, item->keys.count);
}

static void place(void *context, void *next)
{
    struct call_item *item = next;
    btree_table_append(((struct call_writer *)context)->table, item->pages);
}

static void write_pages(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    btree_batch_write(((struct call_item *)item)->pages);
}

static void free_item(void *next)
{
    struct call_item *item = next;
    call_chunk_free(&item->chunk);
    VEC_FREE(&item->keys);
    if (item->pages)
        btree_batch_free(item->pages);
}

static void write_frames(struct writer *writer)
{
    struct pool *pool = writer->conversion->pool;
    u64 count = writer->result->calls = flow_progress(writer->flow).frames;
    struct call_writer calls = {
        .calls = flow_open_calls(writer->flow),
        .table = btree_table_open(writer->file, "_calls"),
        .index = btree_index_open(writer->file, "_calls_by_group", 0, writer->conversion->scratch_directory)};

    struct btree_batch *first = btree_batch_new();
    btree_batch_add_integers(first, 0, (i64[]){0, 0, 0, 0, 0, 0, (i64)count}, 7);
    btree_index_add(calls.index, 0, (u32[]){0}, 1);
    btree_table_append(calls.table, first);
    btree_batch_write(first);
    btree_batch_free(first);

    pipeline_run(pool, &(struct pipeline){.context = &calls,
                                          .item_size = sizeof(struct call_item),
                                          .produce = produce,
                                          .stages = {{group, number}, {encode, place}, {write_pages, NULL}},
                                          .free_item = free_item});
    flow_close_calls(writer->flow, calls.calls);
    btree_table_close(calls.table);
    /* With the true number of groups, SQLite would read all of `calls` group by group, out of order. */
    writer_note_size(writer, "_calls", "_calls_by_group", count + 1,
                     btree_index_write(calls.index, pool) / 2);
}

/* Each row leaves its keys for the table's indexes. */
struct keyed_rows {
    const struct call_paths *paths;
    u32 *keys[3];
};

static void write_keyed_table(struct writer *writer, const struct call_paths *paths, const char *table,
                              const char *const *indexes, size_t end_id,
                              bool (*add_row)(void *context, struct btree_batch *batch, u32 id))
{
    struct keyed_rows rows = {.paths = paths};
    for (size_t i = 0; indexes[i]; i++)
        rows.keys[i] = mem_zalloc(end_id, sizeof(u32));
    writer_write_table(writer, table, end_id, add_row, &rows);
    for (size_t i = 0; indexes[i]; i++) {
        writer_write_index(writer, table, indexes[i], rows.keys[i], end_id);
        free(rows.keys[i]);
    }
}

static const char *const path_indexes[] = {"_call_paths_by_parent", "_call_paths_by_symbol", NULL};

static bool add_path(void *context, struct btree_batch *batch, u32 id)
{
    struct keyed_rows *rows = context;
    const struct call_path *path = id > ROOT_PATH_ID ? rows->paths->paths.items[id - ROOT_PATH_ID - 1] : NULL;
    const i64 row[] = {rows->keys[0][id] = path ? call_path_parent_id(path) : 0,
                       rows->keys[1][id] = path ? call_path_symbol_id(path) : 0,
                       path ? (i64)path->function->ip : 0};
    btree_batch_add_id_and_integers(batch, id, row, COUNT_OF(row));
    return true;
}

static const char *const group_indexes[] = {"_call_groups_by_parent", "_call_groups_by_path",
                                            "_call_groups_by_parent_path", NULL};

static bool add_group(void *context, struct btree_batch *batch, u32 id)
{
    struct keyed_rows *rows = context;
    if (!id) {
        btree_batch_add_integers(batch, 0, (i64[]){0}, 1);
        return true;
    }
    const struct call_group *group = rows->paths->groups.items[id - 1];
    const struct actor *actor = group->key.actor;
    const struct call_totals *totals = &group->totals;
    const i64 row[] = {rows->keys[0][id] = group->key.parent ? group->key.parent->row_id : 0,
                       actor->thread->row_id,
                       actor->command ? actor->command->row_id : 0,
                       rows->keys[1][id] = group->path->row_id,
                       rows->keys[2][id] = call_path_parent_id(group->path),
                       group->key.kind,
                       group->path->depth,
                       (i64)group->first_call_ns,
                       (i64)totals->calls,
                       (i64)totals->tally.branches,
                       (i64)totals->tally.instructions,
                       (i64)group->self.instructions,
                       (i64)totals->elapsed_ns,
                       (i64)totals->self_ns,
                       (i64)totals->longest_ns,
                       (i64)totals->tally.cycles,
                       (i64)group->self.cycles,
                       (i64)totals->off_cpu_ns,
                       (i64)totals->interrupt_ns};
    btree_batch_add_integers(batch, id, row, COUNT_OF(row));
    return true;
}

static void write_function_totals(struct writer *writer, const struct call_paths *paths)
{
    struct function_totals {
        struct call_totals all;
        struct tally self;
    } *functions = mem_zalloc(writer->catalog->symbols.count + 1, sizeof *functions);
    VEC_EACH (each, &paths->groups) {
        const struct call_group *group = *each;
        struct function_totals *function = &functions[call_path_symbol_id(group->path)];
        struct call_totals own = {.calls = group->totals.calls,
                                  .self_ns = group->totals.self_ns,
                                  .longest_ns = group->totals.longest_ns};
        call_totals_add(&function->all, group->path->is_recursive ? &own : &group->totals);
        tally_add(&function->self, group->self);
    }
    struct row_table table = row_table_open(writer, "function_totals");
    for (size_t id = 0; id <= writer->catalog->symbols.count; id++) {
        const struct call_totals *all = &functions[id].all;
        const struct tally *self = &functions[id].self;
        const i64 row[] = {(i64)all->calls,          (i64)all->elapsed_ns,
                           (i64)all->self_ns,        (i64)all->longest_ns,
                           (i64)all->off_cpu_ns,     (i64)all->interrupt_ns,
                           (i64)all->tally.branches, (i64)all->tally.instructions,
                           (i64)self->instructions,  (i64)all->tally.cycles,
                           (i64)self->cycles};
        if (all->calls)
            row_table_add_id_and_integers(&table, id, row, COUNT_OF(row));
    }
    row_table_close(&table);
    free(functions);
}

void write_calls(struct writer *writer)
{
    struct call_paths *paths = flow_call_paths(writer->flow);
    write_frames(writer);
    call_paths_finish(paths);
    write_keyed_table(writer, paths, "call_paths", path_indexes, paths->paths.count + ROOT_PATH_ID + 1,
                      add_path);
    write_keyed_table(writer, paths, "_call_groups", group_indexes, paths->groups.count + 1, add_group);
    write_function_totals(writer, paths);
}
