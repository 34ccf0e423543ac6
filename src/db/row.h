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

/* For any table. Text that is not UTF-8 is repaired. */
void row_add_mixed(struct btree_batch *batch, u64 id, struct row row);

static inline void row_add(struct btree_batch *batch, u64 id, struct row row)
{
    if (!row.table->is_all_integers)
        row_add_mixed(batch, id, row);
    else if (row.table->id_is_first)
        btree_batch_add_id_and_integers(batch, (i64)id, row.fields, row.table->column_count);
    else
        btree_batch_add_integers(batch, (i64)id, row.fields, row.table->column_count);
}
