/* What the parts of the conversion share. Each part fills its own tables, from the main thread. */
#pragma once

#include "btree/table.h"
#include "db/convert.h"
#include "stitch/stitcher.h"

struct writer {
    const struct conversion *conversion;
    struct conversion_result *result;
    struct btree_file *file;
    struct flow *flow;
    struct catalog *catalog;
    u64 *edge_counts; /* by row_id less 1, once the samples are written */
    VEC(struct statistic) statistics;
    VEC(struct source_task *) source_tasks;
};

/* A table that is filled a row at a time, and counted for the query planner. */
struct row_table {
    struct writer *writer;
    const char *name;
    struct btree_table *table;
    struct btree_batch *batch;
    u64 count;
    u64 least_noted; /* the planner is told of at least so many rows */
};

struct row_table row_table_open(struct writer *writer, const char *name);
void row_table_add(struct row_table *table, u64 id, const struct btree_value *values, size_t count);
/* As btree_batch_add_integers() and btree_batch_add_id_and_integers(). */
void row_table_add_integers(struct row_table *table, u64 id, const i64 *values, size_t count);
void row_table_add_id_and_integers(struct row_table *table, u64 id, const i64 *values, size_t count);
void row_table_close(struct row_table *table);

/*
 * Fills a table on all cores. `add_row` is called for each id below `end_id`, and says whether it has added
 * that row.
 */
void writer_write_table(struct writer *writer, const char *name, size_t end_id,
                        bool (*add_row)(void *context, struct btree_batch *batch, u32 id), void *context);

/* For sqlite_stat1. `index` is NULL for the table itself, and `keys` then unused. The names must last. */
void writer_note_size(struct writer *writer, const char *table, const char *index, u64 rows, u64 keys);
void writer_write_statistics(struct writer *writer);

/* Fills an index of a table whose ids begin at 0. */
void writer_write_index(struct writer *writer, const char *table, const char *index, const u32 *keys,
                        size_t count);

/* In the order in which they run. */
void write_samples(struct writer *writer);
void write_calls(struct writer *writer);
void write_switches(struct writer *writer);
void write_sites(struct writer *writer);
void write_names(struct writer *writer);
void write_error_causes(struct writer *writer);
void write_meta(struct writer *writer);

/* ---- The instructions, which are worked on while the rest is written ---- */

/* Starts reading the debug information of the images that have turned up since the last call. */
void instructions_prepare_sources(struct writer *writer);
struct instructions *instructions_begin(struct writer *writer);
void instructions_write(struct instructions *instructions);
