/* Writes the frames, in the stages that calls/call_rows.h lists. */
#include "db/stages.h"

#include "base/pipeline.h"
#include "btree/index.h"
#include "db/indexes.h"
#include "db/zoomed_calls.h"

/* Of a row of `long_calls`, in ns or instructions. */
enum { LEAST_LENGTH = 1000 };

enum { FRAMES, RUNS, LONG, RESUMED, TABLE_COUNT };

static const struct table *const tables[TABLE_COUNT] = {[FRAMES] = TABLE(_calls),
                                                        [RUNS] = TABLE(_call_runs),
                                                        [LONG] = TABLE(long_calls),
                                                        [RESUMED] = TABLE(resumed_calls)};

struct call_writer {
    struct call_rows *calls;
    const struct setup *setup;
    struct btree_table *tables[TABLE_COUNT];
    u64 rows[TABLE_COUNT];
    struct btree_index *by_group;
    struct btree_time_index *by_time;
    sighting_list sightings;
};

struct call_item {
    struct call_chunk chunk;
    const struct call_rows *calls;
    const struct zoom *zoom; /* or NULL */
    bool has_time;
    struct btree_batch *pages[TABLE_COUNT];
    u64 rows[TABLE_COUNT];
    VEC(u32) keys;          /* for the index: the group of each frame */
    btree_entry_list runs;  /* the time and id of each */
    struct btree_entry run; /* the last of those */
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

static void add_row(struct call_item *item, size_t table, u64 id, struct row row)
{
    row_add(item->pages[table], id, row);
    item->rows[table]++;
}

static void encode_resumed(struct call_item *item, const struct call_row *row)
{
    struct resumed_row resumed = call_rows_resumed(item->calls, &row->frame);
    const struct call_so_far *call = &resumed.call;
    add_row(item, RESUMED, row->id,
            ROW(resumed_calls, .continues_id = resumed.continues_id, .first_id = resumed.first_id,
                .is_guess = call->is_guess, .entry_time = call->entry_ns, .entry_seen = call->is_entry_seen,
                .suspended_time = call->suspended_ns, .whole_insn_count = call->instructions,
                .whole_off_cpu_time = call->off_cpu_ns, .whole_interrupt_time = call->interrupt_ns));
}

static void encode_row(void *context, const struct call_row *call)
{
    struct call_item *item = context;
    const struct frame *frame = &call->frame;
    if (item->run.key != (i64)frame->call_ns || (i64)call->id - item->run.rowid >= LONGEST_RUN) {
        item->run = (struct btree_entry){(i64)frame->call_ns, (i64)call->id};
        VEC_PUSH(&item->runs, item->run);
    }
    struct row row = ROW(
        _calls, .group_id = call->group_id, .call_id = frame->call_id,
        .place = (i64)call->id - item->run.rowid, .up = call->id - call->parent_id,
        .branch_count = frame->tally.branches, .insn_count = frame->tally.instructions,
        .descendants = frame->descendants, .elapsed = frame->elapsed_ns, .children_time = frame->children_ns,
        .others = frame->return_id - frame->call_id - frame->tally.branches, .cyc_count = frame->tally.cycles,
        .flags = frame->flags, .off_cpu_time = frame->off_cpu_ns, .interrupt_time = frame->interrupt_ns);
    row_add_sparse(item->pages[FRAMES], call->id, row, COLUMN(_calls, flags));
    item->keys.items[item->keys.count++] = call->group_id;
    u64 length = item->has_time ? frame->elapsed_ns : frame->tally.instructions;
    if (UNLIKELY(length >= LEAST_LENGTH))
        add_row(item, LONG, call->id, ROW(long_calls, .length = length));
    if (UNLIKELY(frame->resumption))
        encode_resumed(item, call);
    if (UNLIKELY(item->zoom))
        zoomed_calls_look_at(item->zoom, call, &item->sightings);
}

/* Each lasts until the next, and the last until `end_id`. */
static void encode_runs(const struct call_writer *calls, struct call_item *item, u64 end_id)
{
    VEC_EACH (run, &item->runs) {
        i64 end = run == VEC_LAST(&item->runs) ? (i64)end_id : run[1].rowid;
        add_row(item, RUNS, (u64)run->rowid, ROW(_call_runs, .time = run->key, .more = end - run->rowid - 1));
    }
    btree_time_index_add(calls->by_time, &item->runs);
}

static void begin_item(const struct call_writer *calls, struct call_item *item, size_t rows)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        item->pages[table] = item->pages[table] ? item->pages[table] : btree_batch_new();
        item->rows[table] = table == FRAMES ? rows : 0;
    }
    item->calls = calls->calls;
    item->has_time = calls->setup->shows_time;
    item->run.rowid = -LONGEST_RUN;
    item->keys.count = item->sightings.count = 0;
    VEC_RESERVE(&item->keys, rows);
}

static void end_item(const struct call_writer *calls, struct call_item *item, u64 first_id)
{
    encode_runs(calls, item, first_id + item->keys.count);
    btree_index_add(calls->by_group, (i64)first_id, item->keys.items, item->keys.count);
}

static void encode(void *context, void *next, unsigned worker)
{
    (void)worker;
    struct call_writer *calls = context;
    struct call_item *item = next;
    begin_item(calls, item, item->chunk.count);
    item->zoom = calls->setup->selection->zoom;
    call_rows_each(calls->calls, &item->chunk, encode_row, item);
    end_item(calls, item, item->chunk.first_id);
}

static void place(void *context, void *next)
{
    struct call_item *item = next;
    struct call_writer *calls = context;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        btree_table_append(calls->tables[table], item->pages[table]);
        calls->rows[table] += item->rows[table];
    }
    VEC_EACH (sighting, &item->sightings)
        VEC_PUSH(&calls->sightings, *sighting);
}

static void write_pages(void *context, void *next, unsigned worker)
{
    (void)context, (void)worker;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        btree_batch_write(((struct call_item *)next)->pages[table]);
}

static void free_item(void *next)
{
    struct call_item *item = next;
    call_chunk_free(&item->chunk);
    VEC_FREE(&item->keys);
    VEC_FREE(&item->runs);
    VEC_FREE(&item->sightings);
    for (size_t table = 0; table < TABLE_COUNT; table++)
        btree_batch_free(item->pages[table]);
}

/* It stands as the parent of all outermost frames. */
static void write_row_zero(struct call_writer *calls)
{
    struct call_item item = {0};
    begin_item(calls, &item, 1);
    encode_row(&item, &(struct call_row){.frame.descendants = call_rows_count(calls->calls)});
    end_item(calls, &item, 0);
    place(calls, &item);
    write_pages(calls, &item, 0);
    free_item(&item);
}

void write_frames(struct writer *writer)
{
    static const char by_group[] = "_calls_by_group";
    struct pool *pool = writer->conversion->pool;
    const char *scratch = writer->conversion->scratch_directory;
    struct call_writer calls = {.calls = stitcher_open_calls(writer->stitcher),
                                .setup = writer->setup,
                                .by_group = btree_index_open(writer->file, by_group, 0, scratch),
                                .by_time = writer_open_time_index(writer, CALL_RUNS)};
    for (size_t table = 0; table < TABLE_COUNT; table++)
        calls.tables[table] = btree_table_open(writer->file, tables[table]->name);
    writer->result->calls = call_rows_count(calls.calls);

    write_row_zero(&calls);
    pipeline_run(pool, &(struct pipeline){.context = &calls,
                                          .item_size = sizeof(struct call_item),
                                          .produce = produce,
                                          .stages = {{group, number}, {encode, place}, {write_pages, NULL}},
                                          .free_item = free_item});
    write_examples(writer, call_rows_examples(calls.calls));
    zoomed_calls_write(writer, &calls.sightings);
    VEC_FREE(&calls.sightings);
    stitcher_close_calls(writer->stitcher, calls.calls);
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        btree_table_close(calls.tables[table]);
        if (table != RUNS)
            writer_note_size(writer, tables[table], NULL, calls.rows[table], 0);
    }
    writer_write_time_index(writer, CALL_RUNS, calls.by_time, calls.rows[FRAMES]);
    /* With the true number of groups, SQLite would read all of `calls` group by group, out of order. */
    writer_note_size(writer, TABLE(_calls), by_group, calls.rows[FRAMES],
                     btree_index_write(calls.by_group, pool) / 2);
}
