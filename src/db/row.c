#include "db/row.h"

#include "base/text.h"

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
    struct btree_value values[MOST_COLUMNS];
    add_as_utf8(batch, id, values, row_values(row, values));
}
