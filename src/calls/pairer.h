/* What one thread keeps from piece to piece while it pairs (pairing.h). */
#pragma once

#include "calls/frame_sums.h"
#include "calls/paired_piece.h"

/* A sample, and the sums of the piece up to and including it. */
struct piece_point {
    struct sample_place place; /* its run is still the decoder's; see paired_piece_list_runs() */
    u64 time_ns;
    struct tally tally;
};

/* A frame that has begun in this piece, and has neither ended nor been handed over. */
struct open_frame {
    struct frame_head head;
    struct piece_point entered;
    u64 children_ns;
    u32 index; /* in the piece's `frames`, if it has a place there */
    /* The rest is for a survey. */
    u32 sum, path_hash; /* of its call path */
    bool is_stored;     /* however short it is */
};

/*
 * Zero is a new one. It must get pieces of one graph, in the plan's order, since only the first of them that
 * has an edge lists it as new.
 */
struct pairer {
    VEC(u64) edge_counts;   /* by an edge's index: how often it was a sample */
    struct frame_sums sums; /* in a survey: those of the last piece */

    /* These mean nothing between pieces. */
    VEC(struct open_frame) open; /* the first stands for the top of the thread's stack */
    struct bitset listed_runs;   /* those that the stitcher has to see */
};

void pairer_free(struct pairer *pairer);

/* Before it gets samples of a graph that has so many edges. */
void pairer_make_room(struct pairer *pairer, size_t edge_count);

/* Counts one sample as `edge` that was counted as `old`. Only the sum over all pairers then makes sense. */
void pairer_recount(struct pairer *pairer, const struct edge *old, const struct edge *edge);
