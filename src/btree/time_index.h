/*
 * Builds an ascending index on a column of 64-bit keys, such as times, over a table with any rowids. Any keys
 * will do, but it is fast because they mostly rise with the rowid, in all of the table or in long stretches.
 * Memory hardly grows with the rows: what does not fit goes to scratch files, at 16 or 32 bytes a row.
 */
#pragma once

#include "base/pool.h"
#include "btree/file.h"
#include "btree/index_entry.h"

/* The index must exist and be empty. It borrows the directory's name. For the main thread. */
struct btree_time_index *btree_time_index_open(struct btree_file *file, const char *name,
                                               const char *scratch_directory);

/*
 * Some consecutive rows of the table, with rising rowids, from any thread and in any order; in the end, each
 * row once. It empties the list.
 */
void btree_time_index_add(struct btree_time_index *index, btree_entry_list *entries);

/* Writes it on the pool and frees the object. For the main thread, once every row has been added. */
void btree_time_index_write(struct btree_time_index *index, struct pool *pool);
