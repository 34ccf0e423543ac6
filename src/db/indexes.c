#include "db/indexes.h"

#include "btree/index.h"

/* Returns the number of distinct keys. */
static u64 fill_index(struct writer *writer, const char *name, const u32 *keys, size_t count)
{
    struct btree_index *index =
        btree_index_open(writer->file, name, 0, writer->conversion->scratch_directory);
    btree_index_add(index, 0, keys, count);
    return btree_index_write(index, writer->conversion->pool);
}

void writer_write_index(struct writer *writer, const struct table *table, const char *index, const u32 *keys,
                        size_t count)
{
    writer_note_size(writer, table, index, count, fill_index(writer, index, keys, count));
}

/*
 * SQLite's choice between reading rows by id and run by run turns on these numbers. They are the same for
 * every trace, whether its runs are long or, as with `cyc`, short, so that a statement that is fast on one is
 * on all. tests/suites/e2e/test_schema.py has the statements that they were found with.
 */
static const struct {
    const struct table *runs;
    const char *time_index, *place_index;
    u64 rows_of_run;
    u64 places_of_key; /* the planner expects a quarter of those in a run */
} RUN_CLAIMS[] = {
    [SAMPLE_RUNS] = {TABLE(_runs), "_runs_by_time", "_places_for_samples", 88, 512},
    [CALL_RUNS] = {TABLE(_call_runs), "_call_runs_by_time", "_places_for_calls", 29, 128},
};

struct btree_time_index *writer_open_time_index(struct writer *writer, enum run_kind kind)
{
    return btree_time_index_open(writer->file, RUN_CLAIMS[kind].time_index,
                                 writer->conversion->scratch_directory);
}

void writer_write_time_index(struct writer *writer, enum run_kind kind, struct btree_time_index *index,
                             u64 rows)
{
    btree_time_index_write(index, writer->conversion->pool);
    u64 runs = rows / RUN_CLAIMS[kind].rows_of_run;
    writer_note_size(writer, RUN_CLAIMS[kind].runs, RUN_CLAIMS[kind].time_index, runs, runs);
}

static void write_places(struct writer *writer)
{
    enum { CLAIMED_ROWS = 1 << 30 }; /* too many to begin a join with */
    static const u32 zeros[LONGEST_RUN];
    struct row_table table = row_table_open(writer, TABLE(_places));
    table.least_noted = CLAIMED_ROWS;
    while (table.count < LONGEST_RUN)
        row_table_add(&table, table.count, ROW(_places, 0));
    row_table_close(&table);
    for (size_t i = 0; i < COUNT_OF(RUN_CLAIMS); i++) {
        fill_index(writer, RUN_CLAIMS[i].place_index, zeros, LONGEST_RUN);
        writer_note_size(writer, TABLE(_places), RUN_CLAIMS[i].place_index, CLAIMED_ROWS,
                         CLAIMED_ROWS / RUN_CLAIMS[i].places_of_key);
    }
}

void writer_write_statistics(struct writer *writer)
{
    write_places(writer);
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
