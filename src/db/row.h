/*
 * Rows with named columns. A column is declared once, in schema/. From there tables.awk makes db/tables.h in
 * the build folder, with a struct for each table, and a row is written as
 *
 *     ROW(threads, .machine_id = 1, .pid = 40, .tid = 41)
 *
 * So the compiler refuses a table or column that the schema lacks, and the order of columns is the schema's.
 * A column that is left out is 0, or empty text. The id is no field: it is passed beside the row.
 */
#pragma once

#include "btree/batch.h"

#include <assert.h>

enum { MOST_COLUMNS = 32 };

struct column {
    size_t offset; /* in the table's struct */
    /* The field is an i64, a string, or for a BLOB or a column without a type a struct btree_value. */
    enum { COLUMN_INTEGER, COLUMN_TEXT, COLUMN_VALUE } type;
    bool defaults_to_zero; /* so a 0 need not be stored, unless a later column is */
};

struct table {
    const char *name;
    const struct column *columns; /* all but the id */
    size_t column_count;
    bool id_is_first;     /* else it is last, or the table has none but SQLite's rowid */
    bool is_all_integers; /* and all default to 0, so that the fast encoder applies */
};

struct row {
    const struct table *table;
    const void *fields;
};

/* A name is the table's own, with any underscore: TABLE(_calls). A row lasts until its block is left. */
#define TABLE(name) (&table_##name)
#define ROW(name, ...) ((struct row){&table_##name, &(const struct row_##name){__VA_ARGS__}})

static ALWAYS_INLINE struct btree_value column_value(const struct column *column, const void *fields)
{
    const void *field = (const char *)fields + column->offset;
    if (column->type == COLUMN_INTEGER)
        return btree_integer(*(const i64 *)field);
    if (column->type == COLUMN_VALUE)
        return *(const struct btree_value *)field;
    const char *text = *(const char *const *)field;
    return btree_text(text ? text : "");
}

/* Fills in the values to store, at most MOST_COLUMNS, and returns how many there are. */
static ALWAYS_INLINE size_t row_values(struct row row, struct btree_value *values)
{
    const struct table *table = row.table;
    size_t count = 0, stored = 1 + table->id_is_first;
    assert(table->column_count && table->column_count < MOST_COLUMNS);
    if (table->id_is_first)
        values[count++] = btree_null(); /* SQLite reads the rowid in its place */
#pragma GCC unroll 8
    for (size_t i = 0; i < table->column_count; i++) {
        values[count] = column_value(&table->columns[i], row.fields);
        if (!table->columns[i].defaults_to_zero || values[count].integer)
            stored = count + 1;
        count++;
    }
    return stored;
}

/* For a large table whose text is sure to be UTF-8. */
static ALWAYS_INLINE void row_add_unchecked(struct btree_batch *batch, u64 id, struct row row)
{
    struct btree_value values[MOST_COLUMNS];
    btree_batch_add_row(batch, (i64)id, values, row_values(row, values));
}

/* For any table. Text that is not UTF-8 is repaired. */
void row_add_mixed(struct btree_batch *batch, u64 id, struct row row);

/* For a table of integers, whose columns past the first `count` are all 0 in this row. */
static inline void row_add_integers(struct btree_batch *batch, u64 id, struct row row, size_t count)
{
    if (row.table->id_is_first)
        btree_batch_add_id_and_integers(batch, (i64)id, row.fields, count);
    else
        btree_batch_add_integers(batch, (i64)id, row.fields, count);
}

static inline void row_add(struct btree_batch *batch, u64 id, struct row row)
{
    if (row.table->is_all_integers)
        row_add_integers(batch, id, row, row.table->column_count);
    else
        row_add_mixed(batch, id, row);
}

/* The place of a column among the fields of a table of integers. */
#define COLUMN(table, name) (offsetof(struct row_##table, name) / sizeof(i64))

/*
 * The same bytes as row_add() gives, but sooner, for a table of integers that are mostly 0 from `first_rare`
 * on.
 */
static ALWAYS_INLINE void row_add_sparse(struct btree_batch *batch, u64 id, struct row row, size_t first_rare)
{
    i64 rare = 0;
#pragma GCC unroll 8
    for (size_t i = first_rare; i < row.table->column_count; i++)
        rare |= ((const i64 *)row.fields)[i];
    row_add_integers(batch, id, row, rare ? row.table->column_count : first_rare);
}
