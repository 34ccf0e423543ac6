/*
 * What tables and indexes ask of the file that they are in: a root page, new pages, and writing them. Private
 * to this folder. Pages are numbered from 1. None is handed out twice, and LOCK_BYTE_PAGE never.
 */
#pragma once

#include "base/vec.h"
#include "btree/format.h"
#include "btree/sink.h"

/* A table or index that the schema made, and that can still be filled. */
struct empty_tree {
    const char *name;
    u32 root; /* 0 once claimed */
    enum page_kind kind;
};

struct btree_file {
    struct sink *sink;
    u64 last_page; /* the highest number that is handed out */
    VEC(struct empty_tree) empty_trees;
    struct arena names;
    struct page first_page; /* held back until the file is finished */
};

/*
 * The root page of the empty table (TABLE_LEAF) or index (INDEX_LEAF) of this name, once only. Main thread.
 */
u32 btree_file_claim_root(struct btree_file *file, const char *name, enum page_kind kind);

/* Returns the first of `count` new pages; page_number_after() gives the others. Main thread. */
u32 btree_file_take_pages(struct btree_file *file, u64 count);

/* Writes pages that one btree_file_take_pages() gave, or a root. Any thread. */
void btree_file_write_pages(struct btree_file *file, u32 first, const struct page *pages, size_t count);
