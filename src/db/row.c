#include "db/row.h"

#include "base/text.h"

#include <assert.h>

enum { MOST_COLUMNS = 32 };

static ALWAYS_INLINE struct btree_value value_of(const struct column *column, const void *fields)
{
    const void *field = (const char *)fields + column->offset;
    if (column->type == COLUMN_INTEGER)
        return btree_integer(*(const i64 *)field);
    if (column->type == COLUMN_VALUE)
        return *(const struct btree_value *)field;
    const char *text = *(const char *const *)field;
    return btree_text(text ? text : "");
}

/* The file's header promises UTF-8, and Python refuses anything else. But the kernel ends a comm anywhere. */
static void add_as_utf8(struct btree_batch *batch, u64 id, struct btree_value *values, size_t count)
{
    for (struct btree_value *value = values; value < values + count; value++) {
        char *repaired = value->type == BTREE_TEXT ? text_repair(value->bytes, value->size) : NULL;
        if (repaired) {
            *value = btree_text(repaired);
            add_as_utf8(batch, id, values, count);
            free(repaired);
            return;
        }
    }
    btree_batch_add_row(batch, (i64)id, values, count);
}

void row_add_mixed(struct btree_batch *batch, u64 id, struct row row)
{
    const struct table *table = row.table;
    struct btree_value values[1 + MOST_COLUMNS];
    size_t count = 0;
    assert(table->column_count <= MOST_COLUMNS);
    if (table->id_is_first)
        values[count++] = btree_null(); /* SQLite reads the rowid in its place */
    const struct column *end = table->columns + table->column_count;
    while (end > table->columns + 1 && end[-1].defaults_to_zero && !value_of(end - 1, row.fields).integer)
        end--;
    for (const struct column *column = table->columns; column < end; column++)
        values[count++] = value_of(column, row.fields);
    add_as_utf8(batch, id, values, count);
}
