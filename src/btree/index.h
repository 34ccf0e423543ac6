/*
 * Builds an ascending index on one integer column, over a table whose rowids are consecutive. Keys are
 * collected as the rows are made, and sorted at the end.
 *
 * Time is linear in the rows, however the keys are spread. Memory does not grow with them: what does not fit
 * goes to scratch files, which take 4 bytes a row, and up to 16 while the index is written.
 */
#pragma once

#include "base/pool.h"
#include "btree/file.h"

/* The index must exist and be empty. `first_rowid` is the table's lowest. It borrows the directory's name.
 * Main thread. */
struct btree_index *btree_index_open(struct btree_file *file, const char *name, i64 first_rowid,
                                     const char *scratch_directory);

/* The keys of `count` consecutive rows. From any thread and in any order; in the end, each row once. */
void btree_index_add(struct btree_index *index, i64 first_rowid, const u32 *keys, size_t count);

/*
 * Sorts and writes the index on the pool, frees the object and returns the number of distinct keys.
 * For the main thread, once every btree_index_add() has returned.
 */
u64 btree_index_write(struct btree_index *index, struct pool *pool);
