/* Builds an ascending index on one column of text, which must all be in memory. For the main thread. */
#pragma once

#include "btree/file.h"

/*
 * The index must exist and be empty. `texts` has the column of each row, as the table has it, for the rowids
 * from 0 on. Returns the number of distinct ones.
 */
u64 btree_text_index_write(struct btree_file *file, const char *name, const char *const *texts, size_t count);
