/*
 * The stitcher turns a recording into one sequence of samples. It has the plan's pieces decoded on all cores,
 * merges their runs by order, gives samples their ids and keeps each thread's call stack.
 *
 * Only a few pieces are under way at a time, so its memory does not grow with the length of the trace. All
 * that gives an id happens on the main thread and in the order of the trace, so the result is the same for
 * any number of jobs. Every function here is for the main thread unless it says otherwise.
 */
#pragma once

#include "base/pool.h"
#include "calls/call_rows.h"
#include "stitch/batch.h"
#include "stitch/sample_totals.h"

struct stitcher_options {
    const struct recording *recording;
    struct timeline *timeline;
    const struct selection *selection;
    struct pool *pool;
    const char *scratch_directory;
    size_t piece_size; /* see plan_make() */
    bool wants_paces;
};

/* Decoding begins at once, on the other cores. */
struct stitcher *stitcher_open(const struct stitcher_options *options);
void stitcher_close(struct stitcher *stitcher);

/* Each batch goes through these three, the second on any thread. The first returns false after the last. */
bool stitcher_next_batch(struct stitcher *stitcher, struct sample_batch *batch);
void stitcher_pack_frames(struct stitcher *stitcher, const struct sample_batch *batch, unsigned worker);
void stitcher_recycle(struct stitcher *stitcher, struct sample_batch *batch);

struct stitch_progress stitcher_progress(const struct stitcher *stitcher);
const struct plan *stitcher_plan(const struct stitcher *stitcher);
const struct setup *stitcher_setup(const struct stitcher *stitcher);
struct ids *stitcher_ids(struct stitcher *stitcher);
struct call_paths *stitcher_call_paths(struct stitcher *stitcher);

/* ---- Once all batches are recycled ---- */

/* How often each site was a sample, by its id less 1, for the caller to free. */
u64 *stitcher_edge_counts(struct stitcher *stitcher);
/* After that: their paces (paces.h), or zeros. The array is the stitcher's. */
const u64 *stitcher_site_paces(const struct stitcher *stitcher);
/* Likewise the stitcher's. */
const struct sample_totals *stitcher_sample_totals(const struct stitcher *stitcher);
/* The frames, which must be opened and closed once before the stitcher is closed. */
struct call_rows *stitcher_open_calls(struct stitcher *stitcher);
void stitcher_close_calls(struct stitcher *stitcher, struct call_rows *rows);
