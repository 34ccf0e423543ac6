/* The stitcher's state, shared by flow.c (pieces), merge.c (their runs) and losses.c (rows of `errors`). */
#pragma once

#include "calls/stack.h"
#include "stitch/stitcher.h"

struct flow {
    struct flow_setup setup;
    struct plan plan;
    struct pool *pool;
    struct spill *spill; /* until the calls have been read */
    struct task closing_spill;
    struct piece_scratch *scratch; /* for each job */
    struct packed_frames *packed;  /* for each piece */

    /* Pieces up to `submitted` are being decoded, and those up to `activated` are being merged or done. */
    struct piece **decoding; /* a ring */
    size_t lookahead, submitted, activated;
    heap merging; /* by the order of each piece's next span */
    VEC(struct piece *) spare;
    bool is_finished, has_read_calls;

    struct catalog catalog;
    struct call_paths paths;
    struct stacks *stacks;
    struct flow_progress progress;
    u64 to_skip;
    size_t window;
    problem_list problems;
    struct hash_set hole_causes;
};

/* ---- merge.c ---- */

/* Merges the piece's spans that come before `limit` in order, and at least one. Returns the work done. */
size_t merge_spans(struct flow *flow, struct piece *piece, struct heap_entry limit, size_t most_work,
                   struct flow_batch *batch);

/* ---- losses.c ---- */

void losses_add_hole(struct flow *flow, struct piece *piece, const struct span *span,
                     struct flow_batch *batch);
void losses_add_stack_limit(struct flow *flow, const struct owner *owner, const struct stack_input *input,
                            struct flow_batch *batch);
/* Those found outside the trace. */
void losses_add_problems(struct flow *flow, const problem_list *problems, struct flow_batch *batch);
/* Tells the stacks of the threads that were switched to on a CPU between two moments. */
void losses_miss_turns(struct flow *flow, i32 cpu, u64 from, u64 until);
