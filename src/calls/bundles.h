/*
 * What pairing knows of a decoder's bundles (trace/output.h). Once it has gone through one sample by sample,
 * it only counts its uses, and takes from here the few samples that concern the stack.
 */
#pragma once

#include "trace/output.h"

enum { BUNDLE_MOST_STOPS = 8 };

/* Half a cache line. */
struct known_bundle {
    u32 uses; /* 1 more than have yet to be added to the counts of its edges; 0 if it is not known */
    u16 instructions;
    u16 stop_count;
    /* For each sample that concerns the stack: its place, and the instructions up to and including it. */
    u8 places[BUNDLE_MOST_STOPS];
    u16 instructions_to[BUNDLE_MOST_STOPS];
};

/* Zero is an empty one. */
struct bundles {
    struct known_bundle *by_number;
    struct bundle_edges {
        u32 first, count; /* in `edge_indexes` */
    } * edges;            /* beside those */
    size_t capacity;
    VEC(u32) edge_indexes;
    u32 epoch;
    u64 most_uses; /* that any can have */
};

/* Before a piece. `edge_counts` is by an edge's index, and gets what can be kept no longer. */
void bundles_prepare(struct bundles *bundles, const struct trace_output *output, u64 *edge_counts);
/* Adds all uses so far to those counts. */
void bundles_settle(struct bundles *bundles, u64 *edge_counts);
void bundles_free(struct bundles *bundles);

/* For a use whose samples are counted one by one. One with too much in it stays unknown. */
void bundles_learn(struct bundles *bundles, u32 bundle, const struct edge *const *samples);

static inline bool edge_concerns_stack(const struct edge *edge)
{
    return edge->effect | edge->needs_stack;
}
