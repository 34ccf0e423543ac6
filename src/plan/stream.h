/* An AUX stream with its snapshots' overlap removed. */
#pragma once

#include "perfdata/aux.h"
#include "plan/setup.h"

/* Bytes that lie together in the file. */
struct part {
    const u8 *bytes;
    size_t size;
    const struct aux_extent *extent;
    enum problem_kind gap_before; /* PROBLEM_NONE if it goes straight on from the part before */
};

struct stream {
    const struct aux_stream *aux;
    VEC(struct part) parts;
    u64 size;
    bool releases_pages; /* the recording is too large to stay in memory */

    /* For the stitcher: what a piece leaves to the next. */
    const struct block *open_block;
    u64 open_cycles;
    /* The same for the sampler. */
    u64 unsampled_instructions;
    double into_period, ns_per_instruction;
    const struct edge **last_branches; /* a ring of LONGEST_BRANCH_STACK */
    u64 branch_count;
};

/*
 * Where a part of a timeless trace falls among those of other streams. Its AUX record is written before the
 * thread runs elsewhere; the one before it may be far older, and of another thread.
 */
static inline u64 part_timeless_order(const struct part *part)
{
    return part->extent->latest != MOMENT_NEVER ? part->extent->latest : part->extent->earliest;
}

void stream_init(struct stream *stream, const struct aux_stream *aux, const struct flow_setup *setup);
void stream_free(struct stream *stream);

/* Copies up to `size` bytes from `offset` in a part on, stopping at a gap, and says how many there were. */
size_t stream_copy(const struct stream *stream, size_t part, size_t offset, u8 *bytes, size_t size);
