/* What trees ask of the file that they are in. Private to this folder. */
#pragma once

#include "base/vec.h"
#include "btree/format.h"
#include "btree/sink.h"

struct empty_tree {
    const char *name;
    u32 root; /* 0 once claimed */
    enum page_kind kind;
};

struct btree_file {
    struct sink *sink;
    u64 last_page;
    VEC(struct empty_tree) empty_trees;
    struct arena names;
    struct page first_page;
};

/* The root page of a tree that is still an empty leaf of this kind. Main thread. */
u32 btree_file_claim_root(struct btree_file *file, const char *name, enum page_kind kind);

/* Returns the first of `count` new pages; page_number_after() gives the others. Main thread. */
u32 btree_file_take_pages(struct btree_file *file, u64 count);

/* Any thread. */
void btree_file_write_pages(struct btree_file *file, u32 first, const struct page *pages, size_t count);
