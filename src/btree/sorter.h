/*
 * Sorts the rows of an index by key, and by row within a key, in parallel and in bounded memory. Private to
 * this folder. The calls come in this order: add, sort once, read, close.
 */
#pragma once

#include "base/pool.h"

/* Rows are numbered from 0. An entry is a row with its key in one word: `key << row_bits | row`. */
struct sorted_shape {
    u64 row_count;
    unsigned key_bits, row_bits;
};

struct sorter *sorter_open(const char *scratch_directory);
void sorter_close(struct sorter *sorter, struct pool *pool);

/* The keys of `count` consecutive rows. From any thread and in any order; in the end, each row once. */
void sorter_add(struct sorter *sorter, u64 first_row, const u32 *keys, size_t count);

struct sorted_shape sorter_sort(struct sorter *sorter, struct pool *pool);

/* The sorted entries from position `rank` on. Any thread. */
void sorter_read(const struct sorter *sorter, u64 rank, u64 *entries, size_t count);
