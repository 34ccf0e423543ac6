/*
 * Small pages in a scratch file, for one thread that has no time to wait for the kernel: the pool writes them
 * behind it and reads them ahead of it, a bundle at a time. That thread must be the one that opened the pool.
 */
#pragma once

#include "base/pool.h"
#include "base/spill.h"

struct page_bundle {
    struct task task;
    const struct spill_pages *pages;
    u8 *bytes;
    size_t count;
    u64 offset;         /* of the first page, when it is written */
    const u64 *offsets; /* of each, when it is read */
    bool is_submitted;
};

/* It begins as zero but for the first three. */
struct spill_pages {
    struct spill *spill;
    struct pool *pool;
    size_t page_size;
    struct page_bundle bundles[2]; /* the thread has one, and the pool may have the other */
    unsigned own;
};

/* Returns its offset in the file. */
u64 spill_pages_add(struct spill_pages *pages, const void *page);
/* Changes bytes within a page that has been added. */
void spill_pages_change(struct spill_pages *pages, u64 offset, const void *bytes, size_t size);
/* Afterwards all pages are in the file. */
void spill_pages_flush(struct spill_pages *pages);

/*
 * The page at `offsets[index]`, which lasts until the next call. It is fast if the indexes come in order.
 * There must be no page to flush.
 */
const void *spill_pages_read(struct spill_pages *pages, const u64 *offsets, size_t count, size_t index);

void spill_pages_free(struct spill_pages *pages);
