/*
 * What the files that fill tables share, and the ways to fill one. Every table is filled once, with rising
 * ids, and its size is noted for SQLite's query planner. All of this is for the main thread.
 */
#pragma once

#include "btree/table.h"
#include "db/conversion.h"
#include "db/tables.h"
#include "stitch/stitcher.h"

/* Of `_runs` and `_call_runs`. The views in schema/ have these numbers too. */
enum { RUN_BITS = 7, LONGEST_RUN = 1 << RUN_BITS };

/* A row of sqlite_stat1. */
struct statistic {
    const char *table, *index;
    u64 rows, keys;
};

struct writer {
    const struct conversion *conversion;
    struct conversion_result *result;
    struct btree_file *file;
    struct stitcher *stitcher;
    const struct setup *setup;
    struct ids *ids;
    u64 *edge_counts; /* by id less 1, once the samples are written */
    VEC(struct statistic) statistics;
};

/* A table that is filled a row at a time. */
struct row_table {
    struct writer *writer;
    const struct table *table;
    struct btree_table *btree;
    struct btree_batch *batch;
    u64 count;
    u64 least_noted; /* the planner is told of at least so many rows */
};

struct row_table row_table_open(struct writer *writer, const struct table *table);
void row_table_add(struct row_table *table, u64 id, struct row row);
void row_table_close(struct row_table *table);

/*
 * Fills a table on all cores. `add_row` is called for each id below `end_id`, on any thread, and says whether
 * it has added that row.
 */
void writer_write_table(struct writer *writer, const struct table *table, size_t end_id,
                        bool (*add_row)(void *context, struct btree_batch *batch, u32 id), void *context);

/* For sqlite_stat1. `index` is NULL for the table itself; else it must last, and has `keys` distinct keys. */
void writer_note_size(struct writer *writer, const struct table *table, const char *index, u64 rows,
                      u64 keys);
