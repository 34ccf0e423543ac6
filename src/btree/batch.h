/*
 * A batch is consecutive rows of one table, encoded as leaf pages that have no place in the file yet. That
 * lets threads encode and write rows in parallel, while only the numbering of pages is serial:
 *
 *     any thread:   btree_batch_add_*()     rowids rising, none negative
 *     main thread:  btree_table_append()    in rowid order; a few ns a page
 *     any thread:   btree_batch_write()     which also empties the batch for its next use
 *
 * One thread at a time may use a batch. Its last page is left partly empty, so a batch should hold some
 * hundred kB. It keeps its memory until it is freed, and may serve any table.
 *
 * A row's values are the table's first columns in order. Columns after them read as their DEFAULT. An INTEGER
 * PRIMARY KEY column reads as the rowid: its value is NULL, or is left out if it is declared last.
 */
#pragma once

#include "base/types.h"

#include <string.h>

/* The most values in a row of integers. The encoder's buffers have this fixed size. */
enum { BTREE_MOST_INTEGERS = 32 };

struct btree_value {
    enum btree_type { BTREE_NULL, BTREE_INTEGER, BTREE_TEXT, BTREE_BLOB } type;
    i64 integer;
    const void *bytes; /* copied when the row is added */
    size_t size;
};

static inline struct btree_value btree_null(void)
{
    return (struct btree_value){.type = BTREE_NULL};
}

static inline struct btree_value btree_integer(i64 integer)
{
    return (struct btree_value){.type = BTREE_INTEGER, .integer = integer};
}

static inline struct btree_value btree_text(const char *text)
{
    return (struct btree_value){.type = BTREE_TEXT, .bytes = text, .size = strlen(text)};
}

static inline struct btree_value btree_blob(const void *bytes, size_t size)
{
    return (struct btree_value){.type = BTREE_BLOB, .bytes = bytes, .size = size};
}

struct btree_batch *btree_batch_new(void);
void btree_batch_free(struct btree_batch *batch);

/*
 * A row of any types, with at least one value. Unlike SQLite this converts nothing, so each value must be of
 * its column's type.
 */
void btree_batch_add_row(struct btree_batch *batch, i64 rowid, const struct btree_value *values,
                         size_t count);

/*
 * Faster, for a row of 1 to BTREE_MOST_INTEGERS integers. Trailing zeros are not stored, so the columns must
 * be declared DEFAULT 0. The table's INTEGER PRIMARY KEY, if it has one, must come after these columns.
 */
void btree_batch_add_integers(struct btree_batch *batch, i64 rowid, const i64 *values, size_t count);
/* The same for a table whose first column is its INTEGER PRIMARY KEY. `values` are the columns after it. */
void btree_batch_add_id_and_integers(struct btree_batch *batch, i64 rowid, const i64 *values, size_t count);

/*
 * Fastest, for `count` rows with consecutive rowids in a table such as (value INTEGER, id INTEGER PRIMARY
 * KEY). No value may exceed `largest`, and all are stored at its width: 1 byte below 2^7, 2 below 2^15, 3
 * below 2^23, 4 below 2^31, else 6. Many small calls are as good as one large one.
 */
void btree_batch_add_column(struct btree_batch *batch, i64 first_rowid, const u32 *values, size_t count,
                            u32 largest);

/* The bytes that its pages take. */
size_t btree_batch_size(const struct btree_batch *batch);

/*
 * Writes its pages to the file, and empties it. Unless it is empty already, it must have been appended to a
 * table, which may have been closed since.
 */
void btree_batch_write(struct btree_batch *batch);
