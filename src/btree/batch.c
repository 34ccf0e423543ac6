/* The life of a batch, from new to written. rows.c has the functions of batch.h that add rows. */
#include "btree/batch.h"

#include "btree/batch_pages.h"

#include <assert.h>

struct btree_batch *btree_batch_new(void)
{
    return mem_zalloc(1, sizeof(struct btree_batch));
}

void btree_batch_free(struct btree_batch *batch)
{
    if (!batch)
        return;
    VEC_FREE(&batch->leaves);
    VEC_FREE(&batch->overflow_pages);
    VEC_FREE(&batch->last_rowids);
    VEC_FREE(&batch->chains);
    VEC_FREE(&batch->record);
    free(batch);
}

static void reset(struct btree_batch *batch)
{
    batch->leaves.count = batch->overflow_pages.count = batch->last_rowids.count = batch->chains.count = 0;
    batch->file = NULL;
    batch->leaf.bytes = NULL;
    batch->leaf.room = 0;
}

size_t btree_batch_size(const struct btree_batch *batch)
{
    return (batch->leaves.count + batch->overflow_pages.count) * BTREE_PAGE_SIZE;
}

void btree_batch_write(struct btree_batch *batch)
{
    assert(batch->file || !batch->leaves.count);
    if (batch->file) {
        btree_file_write_pages(batch->file, batch->first_overflow_page, batch->overflow_pages.items,
                               batch->overflow_pages.count);
        btree_file_write_pages(batch->file, batch->first_leaf, batch->leaves.items, batch->leaves.count);
    }
    reset(batch);
}
