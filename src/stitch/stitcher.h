/*
 * The stitcher: has pieces decoded on all cores, merges their runs by time, gives samples their ids and keeps
 * each thread's stack. It is serial, at a cost for each run, hole and stack step, never for each branch.
 */
#pragma once

#include "base/error.h"
#include "calls/call_rows.h"

#include <stdio.h>

/* Consecutive samples with one time and context. */
struct sample_run {
    const struct edge *const *samples;
    u32 count, context_id;
    u64 time_ns, cycles;
    const struct sample_extra *extra; /* or NULL */
    u32 call_path_id;
};

struct error_row {
    const struct cause *cause;
    u64 time_ns, sample_id, ip, count;
    u64 file_offset; /* 0 if the message needs none */
    i32 cpu;
    u32 thread_id, dso_id;
};

/* Zero is a new one. What it points to lasts until flow_recycle(). */
struct flow_batch {
    u64 first_id, sample_count;
    u32 edge_count; /* no edge in it has a higher row_id */
    VEC(struct sample_run) runs;
    detail_list details;
    VEC(struct error_row) errors;
    VEC(struct piece *) finished; /* pieces that end in it */
};

struct flow_options {
    const struct recording *recording;
    struct timeline *timeline;
    const struct selection *selection;
    struct pool *pool;
    const char *scratch_directory;
    size_t piece_size; /* in bytes of PT; 0 for the usual */
};

bool flow_can_select(const struct recording *recording, const struct selection *selection,
                     struct error *error);

/* Decoding begins at once, on the other cores. */
struct flow *flow_open(const struct flow_options *options);
void flow_close(struct flow *flow);

/* For each batch: the main thread gets it, any thread spills its frames, and the main thread recycles it. */
bool flow_next_batch(struct flow *flow, struct flow_batch *batch);
void flow_spill_frames(struct flow *flow, const struct flow_batch *batch, unsigned worker);
void flow_recycle(struct flow *flow, struct flow_batch *batch);
void flow_batch_free(struct flow_batch *batch);

struct flow_progress {
    u64 bytes_done, bytes;
    u64 scratch_bytes;
    u64 samples, frames;   /* so far; the frames are only roughly counted until the end */
    u64 skipped_branches;  /* by --itrace=s */
    u64 threads;           /* that have samples */
    u64 first_ns, last_ns; /* of the runs that have a time */
};

struct flow_progress flow_progress(const struct flow *flow);
const struct flow_setup *flow_setup(const struct flow *flow);
struct catalog *flow_catalog(struct flow *flow);
struct call_paths *flow_call_paths(struct flow *flow);

/*
 * Once all batches are recycled: how often each edge was a sample, by its row_id less 1, for the caller to
 * free.
 */
u64 *flow_edge_counts(const struct flow *flow);
/* Likewise: the frames, which must be opened and closed once before the flow is closed. */
struct calls *flow_open_calls(struct flow *flow);
void flow_close_calls(struct flow *flow, struct calls *calls);

/* --vm-time-correlation=dry-run */
void flow_print_tsc_offsets(FILE *file, const struct recording *recording, const struct selection *selection);
