/* Writes the pages of an index on one integer column, from its sorted entries. Private to this folder. */
#pragma once

#include "base/pool.h"
#include "btree/file.h"
#include "btree/index_entry.h"

/* Gives the entries from position `rank` on, on any thread. */
typedef void index_reader(const void *source, u64 rank, struct btree_entry *entries, size_t count);

struct index_tree {
    struct btree_file *file;
    u32 root;
    const char *scratch_directory;
    u64 entry_count;
    u64 key_mask; /* all keys ORed together */
    i64 last_rowid;
    index_reader *read;
    const void *source;
};

/* With no entries yet. The index must exist and be empty. It borrows the directory's name. */
struct index_tree index_tree_begin(struct btree_file *file, const char *name, const char *scratch_directory,
                                   index_reader *read, const void *source);

/* Returns the number of distinct keys. For the main thread. */
u64 index_tree_write(const struct index_tree *tree, struct pool *pool);
