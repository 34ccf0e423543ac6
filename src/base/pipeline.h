/*
 * Passes a sequence of items through stages that are by turns parallel and serial, with a bounded number
 * under way. Each serial step sees the items in order, so what it does cannot depend on the number of jobs,
 * as long as no two different serial steps change the same thing.
 */
#pragma once

#include "base/pool.h"

enum { PIPELINE_MOST_STAGES = 3 };

struct pipeline {
    void *context;
    /* Items begin as zeros and are used again and again, so that they can keep their buffers. */
    size_t item_size;
    bool (*produce)(void *context, void *item); /* serial; false at the end */
    struct pipeline_stage {
        void (*parallel)(void *context, void *item, unsigned worker); /* NULL after the last stage */
        void (*then_serial)(void *context, void *item);               /* may be NULL */
    } stages[PIPELINE_MOST_STAGES];
    void (*free_item)(void *item);
};

void pipeline_run(struct pool *pool, const struct pipeline *pipeline);
