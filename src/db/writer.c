#include "db/writer.h"

#include "base/pipeline.h"
#include "base/text.h"
#include "btree/index.h"

enum { FULL_BATCH_SIZE = 256 << 10, IDS_OF_SLICE = 4096 };

struct statistic {
    const char *table, *index;
    u64 rows, keys;
};

struct row_table row_table_open(struct writer *writer, const char *name)
{
    return (struct row_table){writer, name, btree_table_open(writer->file, name), btree_batch_new(), 0, 0};
}

static void flush(struct row_table *table)
{
    btree_table_append(table->table, table->batch);
    btree_batch_write(table->batch);
}

static struct btree_batch *batch_for_row(struct row_table *table)
{
    if (btree_batch_size(table->batch) >= FULL_BATCH_SIZE)
        flush(table);
    table->count++;
    return table->batch;
}

/* The file's header promises UTF-8, and Python refuses anything else. The kernel cuts a comm anywhere. */
void row_table_add(struct row_table *table, u64 id, const struct btree_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *repaired = values[i].type == BTREE_TEXT ? text_repair(values[i].bytes, values[i].size) : NULL;
        if (!repaired)
            continue;
        struct btree_value *copy = memcpy(mem_alloc(count, sizeof *copy), values, count * sizeof *copy);
        copy[i] = btree_text(repaired);
        row_table_add(table, id, copy, count);
        free(copy);
        free(repaired);
        return;
    }
    btree_batch_add_row(batch_for_row(table), (i64)id, values, count);
}

void row_table_add_integers(struct row_table *table, u64 id, const i64 *values, size_t count)
{
    btree_batch_add_integers(batch_for_row(table), (i64)id, values, count);
}

void row_table_add_id_and_integers(struct row_table *table, u64 id, const i64 *values, size_t count)
{
    btree_batch_add_id_and_integers(batch_for_row(table), (i64)id, values, count);
}

void row_table_close(struct row_table *table)
{
    flush(table);
    btree_batch_free(table->batch);
    btree_table_close(table->table);
    writer_note_size(table->writer, table->name, NULL, max_u64(table->count, table->least_noted), 0);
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

void writer_write_table(struct writer *writer, const char *name, size_t end_id,
                        bool (*add_row)(void *context, struct btree_batch *batch, u32 id), void *context)
{
    struct sliced_table table = {btree_table_open(writer->file, name), add_row, context, 0, end_id, 0};
    pipeline_run(writer->conversion->pool,
                 &(struct pipeline){.context = &table,
                                    .item_size = sizeof(struct slice),
                                    .produce = next_slice,
                                    .stages = {{encode_slice, place_slice}, {write_slice, NULL}},
                                    .free_item = free_slice});
    btree_table_close(table.table);
    writer_note_size(writer, name, NULL, table.rows, 0);
}

/* ---- Statistics and indexes ---- */

void writer_note_size(struct writer *writer, const char *table, const char *index, u64 rows, u64 keys)
{
    VEC_PUSH(&writer->statistics, (struct statistic){table, index, rows, keys});
}

void writer_write_statistics(struct writer *writer)
{
    struct btree_table *table = btree_table_open(writer->file, "sqlite_stat1");
    VEC_EACH (each, &writer->statistics) {
        /* The planner takes a table that claims no rows for one that it knows nothing of. */
        unsigned long long rows = max_u64(each->rows, 1), keys = max_u64(each->keys, 1);
        char *text =
            each->index ? mem_printf("%llu %llu", rows, (rows + keys - 1) / keys) : mem_printf("%llu", rows);
        const struct btree_value row[] = {
            btree_text(each->table), each->index ? btree_text(each->index) : btree_null(), btree_text(text)};
        btree_table_add_row(table, each - writer->statistics.items + 1, row, COUNT_OF(row));
        free(text);
    }
    btree_table_close(table);
    VEC_FREE(&writer->statistics);
}

void writer_write_index(struct writer *writer, const char *table, const char *index, const u32 *keys,
                        size_t count)
{
    struct btree_index *builder =
        btree_index_open(writer->file, index, 0, writer->conversion->scratch_directory);
    btree_index_add(builder, 0, keys, count);
    writer_note_size(writer, table, index, count, btree_index_write(builder, writer->conversion->pool));
}
