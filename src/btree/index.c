#include "btree/index.h"

#include "btree/file_pages.h"
#include "btree/index_tree.h"
#include "btree/sorter.h"

#include <assert.h>

struct btree_index {
    struct index_tree tree;
    i64 first_rowid;
    struct sorter *sorter;
    unsigned row_bits; /* known once it is sorted */
};

static void read_sorted(const void *source, u64 rank, struct btree_entry *entries, size_t count)
{
    const struct btree_index *index = source;
    const unsigned row_bits = index->row_bits;
    const u64 row_mask = ((u64)1 << row_bits) - 1, first_rowid = (u64)index->first_rowid;
    /* The sorter's are half the size. They go in the second half, and each is read before it is overwritten.
     */
    u64 *packed = (u64 *)entries + count;
    sorter_read(index->sorter, rank, packed, count);
    for (size_t i = 0; i < count; i++) {
        u64 entry = packed[i];
        entries[i] = (struct btree_entry){(i64)(entry >> row_bits), (i64)(first_rowid + (entry & row_mask))};
    }
}

struct btree_index *btree_index_open(struct btree_file *file, const char *name, i64 first_rowid,
                                     const char *scratch_directory)
{
    assert(first_rowid >= 0);
    struct btree_index *index = mem_zalloc(1, sizeof *index);
    index->tree = index_tree_begin(file, name, scratch_directory, read_sorted, index);
    index->first_rowid = first_rowid;
    index->sorter = sorter_open(scratch_directory);
    return index;
}

void btree_index_add(struct btree_index *index, i64 first_rowid, const u32 *keys, size_t count)
{
    assert(first_rowid >= index->first_rowid);
    sorter_add(index->sorter, (u64)(first_rowid - index->first_rowid), keys, count);
}

u64 btree_index_write(struct btree_index *index, struct pool *pool)
{
    struct sorted_shape shape = sorter_sort(index->sorter, pool);
    index->row_bits = shape.row_bits;
    index->tree.entry_count = shape.row_count;
    index->tree.key_mask = ((u64)1 << shape.key_bits) - 1;
    index->tree.last_rowid = index->first_rowid + (i64)shape.row_count - 1;
    u64 distinct_keys = index_tree_write(&index->tree, pool);
    sorter_close(index->sorter, pool);
    free(index);
    return distinct_keys;
}
