/* What one thread keeps from piece to piece while it pairs (pairing.h). */
#pragma once

#include "calls/chain_marks.h"
#include "calls/frame_sums.h"
#include "calls/paired_piece.h"

/* A sample, and the sums of the piece up to and including it. */
struct piece_point {
    struct sample_place place; /* its run is still the decoder's; see paired_piece_list_runs() */
    u64 time_ns;
    struct tally tally;
};

/* The same in two halves, which the hot loop has at hand and only needs to copy. */
struct sample_mark {
    u64 sample;
    u64 instructions;
};

struct run_mark {
    u64 time_ns, cycles;
    u32 index;
    u32 uncounted; /* a sample's index less the branches up to and including it, which wraps at first */
};

/* Two marks with the same id have only branches between them, and no time. */
static inline u64 run_mark_id(const struct run_mark *run)
{
    return (u64)run->uncounted << 32 | run->index;
}

static ALWAYS_INLINE struct piece_point piece_point_of(const struct sample_mark *at,
                                                       const struct run_mark *run)
{
    return (struct piece_point){.place = {run->index, (u32)at->sample},
                                .time_ns = run->time_ns,
                                .tally = {(u32)at->sample - run->uncounted, at->instructions, run->cycles}};
}

/* A frame that has begun in this piece, and has neither ended nor been handed over. */
struct open_frame {
    struct frame_head head;
    struct sample_mark entered;
    struct run_mark run; /* of that sample */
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
    chain_mark_list chain_marks;
};

void pairer_free(struct pairer *pairer);

/* Before it gets samples of a graph that has so many edges. */
void pairer_make_room(struct pairer *pairer, size_t edge_count);

/* Counts one sample as `edge` that was counted as `old`. Only the sum over all pairers then makes sense. */
void pairer_recount(struct pairer *pairer, const struct edge *old, const struct edge *edge);
