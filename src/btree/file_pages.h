/* What trees ask of the file that they are in. Private to this folder. */
#pragma once

#include "btree/file.h"
#include "btree/format.h"

/* The root page of a tree that is still an empty leaf of this kind. Main thread. */
u32 btree_file_claim_root(struct btree_file *file, const char *name, enum page_kind kind);

/* Returns the first of `count` new pages; page_number_after() gives the others. Main thread. */
u32 btree_file_take_pages(struct btree_file *file, u64 count);

/* Any thread. */
void btree_file_write_pages(struct btree_file *file, u32 first, const struct page *pages, size_t count);
