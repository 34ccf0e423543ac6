/*
 * A locator for the trace decoders, made of the input: its habits (u8), a count of regions (u8), and for each
 * its address (u64), its size (u16) and its bytes.
 */
#pragma once

#include "harness.h"

#include "image/set.h"
#include "trace/locator.h"
#include "trace/output.h"

enum { MOST_REGIONS = 7 };

struct world {
    struct locator locator;
    struct image_set *images;
    struct region regions[MOST_REGIONS];
    size_t region_count;
    u8 habits; /* how the locator behaves, also from the input */
    struct graph *graph;
    struct trace_output output;
};

void world_open(struct world *world, struct cursor *input);
/* Also holds the output to what trace/output.h promises. */
void world_close(struct world *world);
