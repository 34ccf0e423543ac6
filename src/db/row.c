#include "db/row.h"

#include "base/text.h"

#include <assert.h>

enum { MOST_COLUMNS = 32 };

/* The file's header promises UTF-8, and Python refuses anything else. But the kernel ends a comm anywhere. */
static struct btree_value as_utf8(struct btree_value value, char **repaired)
{
    *repaired = value.type == BTREE_TEXT ? text_repair(value.bytes, value.size) : NULL;
    return *repaired ? btree_text(*repaired) : value;
}

static struct btree_value value_of(const struct column *column, const void *fields)
{
    const void *field = (const char *)fields + column->offset;
    if (column->type == COLUMN_INTEGER)
        return btree_integer(*(const i64 *)field);
    if (column->type == COLUMN_VALUE)
        return *(const struct btree_value *)field;
    const char *text = *(const char *const *)field;
    return btree_text(text ? text : "");
}

void row_add_mixed(struct btree_batch *batch, u64 id, struct row row)
{
    const struct table *table = row.table;
    struct btree_value with_id[1 + MOST_COLUMNS], *values = with_id + 1;
    char *repaired[MOST_COLUMNS];
    size_t stored = 1;
    assert(table->column_count <= MOST_COLUMNS);
    with_id[0] = btree_null(); /* SQLite reads the rowid in its place */
    for (size_t i = 0; i < table->column_count; i++) {
        values[i] = as_utf8(value_of(&table->columns[i], row.fields), &repaired[i]);
        if (!table->columns[i].defaults_to_zero || values[i].integer)
            stored = i + 1;
    }
    btree_batch_add_row(batch, (i64)id, values - table->id_is_first, stored + table->id_is_first);
    for (size_t i = 0; i < table->column_count; i++)
        free(repaired[i]);
}
