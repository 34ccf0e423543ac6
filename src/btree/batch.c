/* The pages of a batch, from empty to written. rows.c fills them. */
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

static void finish_leaf(struct btree_batch *batch)
{
    if (!batch->leaf.bytes)
        return;
    page_end(&batch->leaf, 0);
    VEC_PUSH(&batch->last_rowids, batch->last_rowid);
}

void btree_batch_turn_page(struct btree_batch *batch)
{
    assert(!batch->file);
    finish_leaf(batch);
    VEC_RESERVE(&batch->leaves, 1);
    page_begin(&batch->leaf, &batch->leaves.items[batch->leaves.count++], TABLE_LEAF);
}

void btree_batch_seal(struct btree_batch *batch, struct btree_file *file)
{
    assert(!batch->file);
    finish_leaf(batch);
    batch->file = file;
    batch->first_overflow_page = btree_file_take_pages(file, batch->overflow_pages.count);

    size_t next = 0;
    VEC_EACH (chain, &batch->chains) {
        u8 *link = batch->leaves.items[chain->leaf].bytes + chain->link_at;
        for (size_t i = 0; i < chain->page_count; i++, next++) {
            store_be32(link, (u32)page_number_after(batch->first_overflow_page, next));
            link = batch->overflow_pages.items[next].bytes;
        }
        store_be32(link, 0);
    }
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
