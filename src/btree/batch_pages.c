#include "btree/batch_pages.h"

#include <assert.h>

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

    /*
     * The chains lie one after another in `overflow_pages`. A page begins with its link, and 0 ends a chain.
     */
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
