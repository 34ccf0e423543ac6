/*
 * Merging runs, one at a time and in their final order: a run's rows get their ids, and the stack steps,
 * details and hole that are due with it are dealt with. This is the serial part of a conversion, and it costs
 * nothing for a single branch.
 */
#pragma once

#include "calls/call_paths.h"
#include "stitch/losses.h"
#include "stitch/sample_chains.h"
#include "stitch/sample_totals.h"

/* It begins as zero but for the pointers and `to_skip`. */
struct merger {
    const struct setup *setup;
    struct ids *ids;
    struct call_paths *paths;
    struct thread_stacks *stacks;
    struct losses *losses;

    struct stitch_progress progress;
    u64 to_skip;                         /* samples, for --itrace=s */
    size_t window;                       /* of --time, that the last run was in */
    VEC(struct thread_progress) threads; /* by the index of each one's stack */
    struct sample_chains chains;
    struct sample_totals sample_totals;
};

void merger_free(struct merger *merger);

/*
 * Merges the slot's next run, and then those that come before `limit`, until `most_work` is done. Returns the
 * work done, which is counted in samples.
 */
size_t merge_runs(struct merger *merger, struct piece_slot *slot, struct heap_entry limit, size_t most_work,
                  struct sample_batch *batch);
