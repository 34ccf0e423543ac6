#include "db/writer.h"

#include "base/pipeline.h"

#include <assert.h>

/* Either is some hundred kB of pages, so that the part-full page at the end of each batch costs little. */
enum { FULL_BATCH_SIZE = 256 << 10, IDS_OF_SLICE = 4096 };

struct row_table row_table_open(struct writer *writer, const struct table *table)
{
    return (struct row_table){.writer = writer,
                              .table = table,
                              .btree = btree_table_open(writer->file, table->name),
                              .batch = btree_batch_new()};
}

static void flush(struct row_table *table)
{
    btree_table_append(table->btree, table->batch);
    btree_batch_write(table->batch);
}

void row_table_add(struct row_table *table, u64 id, struct row row)
{
    assert(row.table == table->table);
    if (btree_batch_size(table->batch) >= FULL_BATCH_SIZE)
        flush(table);
    table->count++;
    row_add(table->batch, id, row);
}

void row_table_close(struct row_table *table)
{
    flush(table);
    btree_batch_free(table->batch);
    btree_table_close(table->btree);
    writer_note_size(table->writer, table->table, NULL, max_u64(table->count, table->least_noted), 0);
}

/* ---- Tables filled on all cores ---- */

struct sliced_table {
    struct btree_table *table;
    bool (*add_row)(void *context, struct btree_batch *batch, u32 id);
    void *context;
    size_t next_id, end_id;
    u64 rows;
};

struct slice {
    size_t first_id, end_id;
    u64 rows;
    struct btree_batch *pages;
};

static bool next_slice(void *context, void *item)
{
    struct sliced_table *table = context;
    struct slice *slice = item;
    slice->first_id = table->next_id;
    slice->end_id = table->next_id = min_u64(table->next_id + IDS_OF_SLICE, table->end_id);
    return slice->first_id < slice->end_id;
}

static void encode_slice(void *context, void *item, unsigned worker)
{
    (void)worker;
    const struct sliced_table *table = context;
    struct slice *slice = item;
    if (!slice->pages)
        slice->pages = btree_batch_new();
    slice->rows = 0;
    for (size_t id = slice->first_id; id < slice->end_id; id++)
        slice->rows += table->add_row(table->context, slice->pages, (u32)id);
}

static void place_slice(void *context, void *item)
{
    struct sliced_table *table = context;
    struct slice *slice = item;
    btree_table_append(table->table, slice->pages);
    table->rows += slice->rows;
}

static void write_slice(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    btree_batch_write(((struct slice *)item)->pages);
}

static void free_slice(void *item)
{
    struct slice *slice = item;
    if (slice->pages)
        btree_batch_free(slice->pages);
}

void writer_write_table(struct writer *writer, const struct table *table, size_t end_id,
                        bool (*add_row)(void *context, struct btree_batch *batch, u32 id), void *context)
{
    struct sliced_table sliced = {.table = btree_table_open(writer->file, table->name),
                                  .add_row = add_row,
                                  .context = context,
                                  .end_id = end_id};
    pipeline_run(writer->conversion->pool,
                 &(struct pipeline){.context = &sliced,
                                    .item_size = sizeof(struct slice),
                                    .produce = next_slice,
                                    .stages = {{encode_slice, place_slice}, {write_slice, NULL}},
                                    .free_item = free_slice});
    btree_table_close(sliced.table);
    writer_note_size(writer, table, NULL, sliced.rows, 0);
}

void writer_note_size(struct writer *writer, const struct table *table, const char *index, u64 rows, u64 keys)
{
    VEC_PUSH(&writer->statistics, (struct statistic){table->name, index, rows, keys});
}
