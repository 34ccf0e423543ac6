/*
 * Passes a sequence of items through stages, on a pool of threads. A stage has a parallel function, which
 * works on several items at once, and then a serial one, which the calling thread runs on each item in the
 * order of the sequence.
 *
 * So the result does not depend on the number of threads, provided that no two different serial functions
 * (`produce` is one) change the same thing. Memory is bounded: at most two items a thread are under way.
 */
#pragma once

#include "base/pool.h"

enum { PIPELINE_MOST_STAGES = 3 };

struct pipeline {
    void *context;
    /* Items begin as zeros and are used again and again, so that they can keep their buffers. */
    size_t item_size;
    bool (*produce)(void *context, void *item); /* fills in the next item; false if there is none */
    struct pipeline_stage {
        void (*parallel)(void *context, void *item, unsigned worker); /* NULL after the last stage */
        void (*then_serial)(void *context, void *item);               /* may be NULL */
    } stages[PIPELINE_MOST_STAGES];
    void (*free_item)(void *item); /* frees what an item holds, not the item itself; may be NULL */
};

/* Returns when every item has passed every stage. */
void pipeline_run(struct pool *pool, const struct pipeline *pipeline);
