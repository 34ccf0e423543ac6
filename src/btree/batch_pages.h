/* The inside of a batch, for the row encoders and for tables. Private to this folder. */
#pragma once

#include "base/vec.h"
#include "btree/file_pages.h"
#include "btree/page.h"

/* Consecutive overflow pages that hold the rest of one record. */
struct overflow_chain {
    size_t leaf, link_at; /* where the cell keeps the number of the first */
    size_t page_count;
};

struct btree_batch {
    VEC(struct page) leaves, overflow_pages;
    VEC(i64) last_rowids; /* of each finished leaf */
    VEC(struct overflow_chain) chains;
    VEC(u8) record; /* room to encode one that overflows */
    i64 last_rowid;

    /* Its place, once it is appended. */
    struct btree_file *file;
    u32 first_leaf, first_overflow_page;

    struct page_builder leaf; /* the last of `leaves` */
};

/* Finishes the open leaf and begins another. */
void btree_batch_turn_page(struct btree_batch *batch);

/* Finishes the open leaf, and gives the overflow pages their place in the file and their links. */
void btree_batch_seal(struct btree_batch *batch, struct btree_file *file);
