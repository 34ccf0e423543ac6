/*
 * The pages inside a batch, which rows.c fills and table.c places. Private to this folder. Nothing in a page
 * names another page until btree_batch_seal(), after which no row may be added.
 */
#pragma once

#include "base/vec.h"
#include "btree/file_pages.h"
#include "btree/page.h"

/* A record that is too large for a leaf goes on in overflow pages, each of which links to the next. */
struct overflow_chain {
    size_t leaf, link_at; /* which leaf has the link to the first page, and at what offset */
    size_t page_count;
};

struct btree_batch {
    VEC(struct page) leaves, overflow_pages;
    VEC(i64) last_rowids; /* of each finished leaf */
    VEC(struct overflow_chain) chains;
    VEC(u8) record; /* room to encode a record that overflows */
    i64 last_rowid;

    /* Its place in the file. `file` is NULL until it is appended to a table. */
    struct btree_file *file;
    u32 first_leaf, first_overflow_page;

    struct page_builder leaf; /* the open leaf, which is the last of `leaves` */
};

/* Finishes the open leaf and begins another. */
void btree_batch_turn_page(struct btree_batch *batch);

/* Finishes the open leaf, and gives the overflow pages their place in the file and their links. */
void btree_batch_seal(struct btree_batch *batch, struct btree_file *file);
