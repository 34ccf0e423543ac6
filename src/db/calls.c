/* Writes the frames, their groups and call paths, and the totals of each function. */
#include "db/stages.h"

#include "base/pipeline.h"
#include "btree/index.h"
#include "db/zoomed_calls.h"

/* ---- Frames, in the stages that calls/call_rows.h lists ---- */

struct call_writer {
    struct call_rows *calls;
    struct btree_table *table, *resumed_table;
    u64 resumed_count;
    struct btree_index *index;
    const struct zoom *zoom; /* or NULL */
    sighting_list sightings;
};

struct call_item {
    struct call_chunk chunk;
    const struct call_rows *calls;
    struct btree_batch *pages, *resumed_pages;
    u64 resumed_count;
    VEC(u32) keys; /* for the index: the group of each frame */
    const struct zoom *zoom;
    sighting_list sightings;
};

static bool produce(void *context, void *item)
{
    return call_rows_next_chunk(((struct call_writer *)context)->calls, &((struct call_item *)item)->chunk);
}

static void group(void *context, void *item, unsigned worker)
{
    (void)worker;
    call_rows_group(((struct call_writer *)context)->calls, &((struct call_item *)item)->chunk);
}

static void number(void *context, void *item)
{
    call_rows_number(((struct call_writer *)context)->calls, &((struct call_item *)item)->chunk);
}

static void encode_resumed(struct call_item *item, const struct call_row *row)
{
    struct resumed_row resumed = call_rows_resumed(item->calls, &row->frame);
    const struct call_so_far *call = &resumed.call;
    if (!item->resumed_pages)
        item->resumed_pages = btree_batch_new();
    row_add(item->resumed_pages, row->id,
            ROW(resumed_calls, .continues_id = resumed.continues_id, .first_id = resumed.first_id,
                .is_guess = call->is_guess, .entry_time = call->entry_ns, .entry_seen = call->is_entry_seen,
                .suspended_time = call->suspended_ns, .whole_insn_count = call->instructions,
                .whole_off_cpu_time = call->off_cpu_ns, .whole_interrupt_time = call->interrupt_ns));
    item->resumed_count++;
}

static void encode_row(void *context, const struct call_row *call)
{
    struct call_item *item = context;
    const struct frame *frame = &call->frame;
    struct row row = ROW(
        _calls, .group_id = call->group_id, .call_id = frame->call_id,
        .time = frame->call_ns - call->first_call_ns, .up = call->id - call->parent_id,
        .branch_count = frame->tally.branches, .insn_count = frame->tally.instructions,
        .descendants = frame->descendants, .elapsed = frame->elapsed_ns, .children_time = frame->children_ns,
        .others = frame->return_id - frame->call_id - frame->tally.branches, .cyc_count = frame->tally.cycles,
        .flags = frame->flags, .off_cpu_time = frame->off_cpu_ns, .interrupt_time = frame->interrupt_ns);
    row_add_sparse(item->pages, call->id, row, COLUMN(_calls, flags));
    item->keys.items[item->keys.count++] = call->group_id;
    if (UNLIKELY(frame->resumption))
        encode_resumed(item, call);
    if (UNLIKELY(item->zoom))
        zoomed_calls_look_at(item->zoom, call, &item->sightings);
}

static void encode(void *context, void *next, unsigned worker)
{
    (void)worker;
    struct call_writer *calls = context;
    struct call_item *item = next;
    if (!item->pages)
        item->pages = btree_batch_new();
    item->calls = calls->calls;
    item->zoom = calls->zoom;
    item->keys.count = item->resumed_count = item->sightings.count = 0;
    VEC_RESERVE(&item->keys, item->chunk.count);
    call_rows_each(calls->calls, &item->chunk, encode_row, item);
    btree_index_add(calls->index, (i64)item->chunk.first_id, item->keys.items, item->keys.count);
}

static void place(void *context, void *next)
{
    struct call_item *item = next;
    struct call_writer *calls = context;
    btree_table_append(calls->table, item->pages);
    if (item->resumed_count)
        btree_table_append(calls->resumed_table, item->resumed_pages);
    calls->resumed_count += item->resumed_count;
    VEC_EACH (sighting, &item->sightings)
        VEC_PUSH(&calls->sightings, *sighting);
}

static void write_pages(void *context, void *next, unsigned worker)
{
    (void)context, (void)worker;
    struct call_item *item = next;
    btree_batch_write(item->pages);
    if (item->resumed_count)
        btree_batch_write(item->resumed_pages);
}

static void free_item(void *next)
{
    struct call_item *item = next;
    call_chunk_free(&item->chunk);
    VEC_FREE(&item->keys);
    VEC_FREE(&item->sightings);
    if (item->pages)
        btree_batch_free(item->pages);
    if (item->resumed_pages)
        btree_batch_free(item->resumed_pages);
}

static void write_frames(struct writer *writer)
{
    struct pool *pool = writer->conversion->pool;
    struct call_writer calls = {
        .calls = stitcher_open_calls(writer->stitcher),
        .zoom = writer->setup->selection->zoom,
        .table = btree_table_open(writer->file, TABLE(_calls)->name),
        .resumed_table = btree_table_open(writer->file, TABLE(resumed_calls)->name),
        .index = btree_index_open(writer->file, "_calls_by_group", 0, writer->conversion->scratch_directory)};

    u64 count = writer->result->calls = call_rows_count(calls.calls);

    /* Row 0 stands as the parent of all outermost frames. */
    struct btree_batch *first = btree_batch_new();
    row_add(first, 0, ROW(_calls, .descendants = count));
    btree_index_add(calls.index, 0, (u32[]){0}, 1);
    btree_table_append(calls.table, first);
    btree_batch_write(first);
    btree_batch_free(first);

    pipeline_run(pool, &(struct pipeline){.context = &calls,
                                          .item_size = sizeof(struct call_item),
                                          .produce = produce,
                                          .stages = {{group, number}, {encode, place}, {write_pages, NULL}},
                                          .free_item = free_item});
    write_examples(writer, call_rows_examples(calls.calls));
    zoomed_calls_write(writer, &calls.sightings);
    VEC_FREE(&calls.sightings);
    stitcher_close_calls(writer->stitcher, calls.calls);
    btree_table_close(calls.table);
    btree_table_close(calls.resumed_table);
    writer_note_size(writer, TABLE(resumed_calls), NULL, calls.resumed_count, 0);
    /* With the true number of groups, SQLite would read all of `calls` group by group, out of order. */
    writer_note_size(writer, TABLE(_calls), "_calls_by_group", count + 1,
                     btree_index_write(calls.index, pool) / 2);
}

/* ---- Call paths and groups. Each row leaves its keys for the table's indexes. ---- */

struct path_rows {
    const struct call_paths *paths;
    u32 *parent_ids, *symbol_ids;
};

static bool add_path(void *context, struct btree_batch *batch, u32 id)
{
    struct path_rows *rows = context;
    if (id <= ROOT_PATH_ID) {
        row_add(batch, id, ROW(call_paths, 0));
        return true;
    }
    const struct call_path *path = rows->paths->paths.items[id - ROOT_PATH_ID - 1];
    rows->parent_ids[id] = call_path_parent_id(path);
    rows->symbol_ids[id] = path->symbol_id;
    row_add(batch, id,
            ROW(call_paths, .parent_id = rows->parent_ids[id], .symbol_id = path->symbol_id,
                .ip = path->function->ip));
    return true;
}

static void write_paths(struct writer *writer, const struct call_paths *paths)
{
    size_t count = paths->paths.count + ROOT_PATH_ID + 1;
    struct path_rows rows = {paths, mem_zalloc(count, sizeof(u32)), mem_zalloc(count, sizeof(u32))};
    writer_write_table(writer, TABLE(call_paths), count, add_path, &rows);
    writer_write_index(writer, TABLE(call_paths), "_call_paths_by_parent", rows.parent_ids, count);
    writer_write_index(writer, TABLE(call_paths), "_call_paths_by_symbol", rows.symbol_ids, count);
    free(rows.parent_ids);
    free(rows.symbol_ids);
}

struct group_rows {
    const struct call_paths *paths;
    u32 *parent_ids, *path_ids, *parent_path_ids;
};

static bool add_group(void *context, struct btree_batch *batch, u32 id)
{
    struct group_rows *rows = context;
    if (!id) {
        row_add(batch, 0, ROW(_call_groups, 0));
        return true;
    }
    const struct call_group *group = rows->paths->groups.items[id - 1];
    const struct call_totals *totals = &group->totals;
    rows->parent_ids[id] = group->key.parent ? group->key.parent->id : 0;
    rows->path_ids[id] = group->path->id;
    rows->parent_path_ids[id] = call_path_parent_id(group->path);
    row_add(batch, id,
            ROW(_call_groups, .parent_id = rows->parent_ids[id],
                .thread_id = group->key.comm_thread->thread_id, .comm_id = group->key.comm_thread->comm_id,
                .call_path_id = rows->path_ids[id], .parent_call_path_id = rows->parent_path_ids[id],
                .kind = group->key.kind, .depth = group->path->depth, .first_time = group->first_call_ns,
                .calls = totals->calls, .branch_count = totals->tally.branches,
                .insn_count = totals->tally.instructions, .self_insn_count = group->self.instructions,
                .total_time = totals->elapsed_ns, .self_time = totals->self_ns,
                .max_time = totals->longest_ns, .cyc_count = totals->tally.cycles,
                .self_cyc_count = group->self.cycles, .off_cpu_time = totals->off_cpu_ns,
                .interrupt_time = totals->interrupt_ns, .resumed_rows = totals->resumed_rows,
                .unstored = totals->unstored));
    return true;
}

static void write_groups(struct writer *writer, const struct call_paths *paths)
{
    const struct table *table = TABLE(_call_groups);
    size_t count = paths->groups.count + 1;
    struct group_rows rows = {paths, mem_zalloc(count, sizeof(u32)), mem_zalloc(count, sizeof(u32)),
                              mem_zalloc(count, sizeof(u32))};
    writer_write_table(writer, table, count, add_group, &rows);
    writer_write_index(writer, table, "_call_groups_by_parent", rows.parent_ids, count);
    writer_write_index(writer, table, "_call_groups_by_path", rows.path_ids, count);
    writer_write_index(writer, table, "_call_groups_by_parent_path", rows.parent_path_ids, count);
    free(rows.parent_ids);
    free(rows.path_ids);
    free(rows.parent_path_ids);
}

/* ---- Functions ---- */

static void write_function_totals(struct writer *writer, const struct call_paths *paths)
{
    struct function_totals {
        struct call_totals all;
        struct tally self;
    } *functions = mem_zalloc(writer->ids->symbols.count + 1, sizeof *functions);
    VEC_EACH (each, &paths->groups) {
        const struct call_group *group = *each;
        struct function_totals *function = &functions[group->path->symbol_id];
        /* The rest of a recursive frame's totals is in those of its ancestor already. */
        struct call_totals own = {.calls = group->totals.calls,
                                  .resumed_rows = group->totals.resumed_rows,
                                  .self_ns = group->totals.self_ns,
                                  .longest_ns = group->totals.longest_ns};
        call_totals_add(&function->all, group->path->is_recursive ? &own : &group->totals);
        tally_add(&function->self, group->self);
        writer->result->unstored_calls += group->totals.unstored;
    }
    struct row_table table = row_table_open(writer, TABLE(function_totals));
    for (size_t id = 0; id <= writer->ids->symbols.count; id++) {
        const struct call_totals *all = &functions[id].all;
        const struct tally *self = &functions[id].self;
        struct symbol *symbol = id ? writer->ids->symbols.items[id - 1] : NULL;
        if (all->calls && writer->setup->selection->survey.functions.count && symbol && symbol->image)
            VEC_PUSH(&writer->result->called, symbol);
        if (all->calls || all->resumed_rows)
            row_table_add(&table, id,
                          ROW(function_totals, .calls = all->calls, .total_time = all->elapsed_ns,
                              .self_time = all->self_ns, .max_time = all->longest_ns,
                              .off_cpu_time = all->off_cpu_ns, .interrupt_time = all->interrupt_ns,
                              .branch_count = all->tally.branches, .insn_count = all->tally.instructions,
                              .self_insn_count = self->instructions, .cyc_count = all->tally.cycles,
                              .self_cyc_count = self->cycles));
    }
    row_table_close(&table);
    free(functions);
}

void write_calls(struct writer *writer)
{
    struct call_paths *paths = stitcher_call_paths(writer->stitcher);
    write_frames(writer);
    call_paths_finish(paths);
    write_paths(writer, paths);
    write_groups(writer, paths);
    write_function_totals(writer, paths);
}
