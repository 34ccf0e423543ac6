/*
 * The plan of a conversion: the recording's streams, and those pieces of them that have to be decoded, in the
 * order in which they will be needed. It depends on the recording and the selection alone, never on the
 * number of jobs, and does not change once it is made.
 */
#pragma once

#include "base/pool.h"
#include "plan/piece.h"

/* A CPU ran without being traced, or without being selected, from the start until this moment. */
struct blind_spot {
    i32 cpu;
    u64 until;
};

struct plan {
    struct stream *streams;
    size_t stream_count;
    piece_list pieces; /* by `earliest` */
    u64 size;          /* of the trace in them */
    VEC(struct blind_spot) blind_spots;
};

/*
 * Also completes the setup, with its guest offsets and windows. For `piece_size` see cut_stream(); 0 is the
 * usual.
 */
void plan_make(struct plan *plan, struct setup *setup, struct pool *pool, size_t piece_size,
               problem_list *problems);
void plan_free(struct plan *plan);

/* The order of the ordinary sample with this index. */
u64 plan_sample_order(const struct setup *setup, size_t index);
