/*
 * Turns holes and problems into rows of `errors`, and tells the call stacks that a hole affects. Every loss
 * in what is selected gets a row; only repeats with no sample between them share one. For the main thread.
 */
#pragma once

#include "stitch/batch.h"
#include "stitch/slot.h"

/* It begins as zero but for the first three. */
struct losses {
    const struct setup *setup;
    struct ids *ids;
    struct thread_stacks *stacks;
    struct hash_set known_holes;
    struct arena arena;
};

void losses_free(struct losses *losses);

/* Where a thread stands in the merged samples. Zero is before its first. */
struct thread_progress {
    bool has_samples;
    u64 last_sample_id;
    const struct cause *open_hole; /* its last hole's, if no sample has come since */
};

/* For a run that is a hole. `thread` is that of its owner. */
void losses_add_hole(struct losses *losses, const struct piece_slot *slot, const struct paired_run *run,
                     struct thread_progress *thread, struct sample_batch *batch);
/* For a step that made its stack too deep. */
void losses_add_stack_limit(struct losses *losses, const struct owner *owner,
                            const struct placed_step *placed, struct sample_batch *batch);
/* For those found outside the trace. */
void losses_add_problems(struct losses *losses, const problem_list *problems, struct sample_batch *batch);
