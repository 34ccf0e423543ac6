/*
 * Cutting a recording into pieces that can be decoded apart. Where the cuts fall depends on the recording
 * alone. A stream's pieces do not overlap in order: each lies between its floor and its ceiling, the next
 * one's floor.
 */
#pragma once

#include "plan/stream.h"

struct cut {
    struct stream *stream; /* NULL for ordinary samples; `offset` and `size` then count samples */
    size_t part, offset, size;
    size_t lookahead; /* bytes of the next piece's PSB+; 0 if there is a gap or the end */
    u64 floor, ceiling;
    u64 reference_tsc;
    u64 number;               /* its place in the stream; in the plan, its place there */
    u64 rank;                 /* for runs of equal order: by stream first, so that cuts play no part */
    bool follows_another;     /* without a gap */
    bool is_lead_in;          /* decoded only to complete the next piece's first branch */
    u8 gap_before, gap_after; /* enum problem_kind; only a stream's first piece has one before it */
};

typedef VEC(struct cut) cut_list;

/* A CPU ran without being traced, or without being selected, from the start until this moment. */
struct blind_spot {
    i32 cpu;
    u64 until;
};

struct plan {
    struct stream *streams;
    size_t stream_count;
    cut_list cuts; /* by floor */
    u64 size;      /* of the trace in them */
    VEC(struct blind_spot) blind_spots;
};

void plan_join_streams(struct plan *plan, const struct flow_setup *setup, struct pool *pool);
/* `piece_size` is in bytes of PT; 0 is the usual. Also sets the setup's windows. */
void plan_cut(struct plan *plan, struct flow_setup *setup, struct pool *pool, size_t piece_size);
void plan_free(struct plan *plan);

/* Where an ordinary sample falls among the runs. */
u64 plan_sample_order(const struct flow_setup *setup, size_t index);
