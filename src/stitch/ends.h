/*
 * Once a piece is paired, the main thread needs only the two ends of its samples and runs: for the seam, and
 * for the paces across it. So a worker lends each piece its own buffers, which stay in its core's cache, and
 * leaves a copy of those ends. That also keeps a slot small while it waits to be merged.
 */
#pragma once

#include "trace/output.h"

/* Exchanges the samples and runs of two outputs. */
void ends_swap_buffers(struct trace_output *a, struct trace_output *b);

/*
 * Gives `ends` the runs of `whole` through the first with a branch. With `for_paces` it gets more: those
 * through the first with a later branch, and those with the time of the last branch.
 */
void ends_copy(struct trace_output *ends, const struct trace_output *whole, bool for_paces);

/* `end` if there is none. Other samples do not count, so that asking for them changes no pace. */
static inline u32 ends_first_branch(const struct trace_output *output, u32 at, u32 end)
{
    while (at < end && !output->samples.items[at]->function)
        at++;
    return at;
}

/* The first run with a branch that is later than the piece's first branch; else the number of runs. */
size_t ends_first_inner_run(const struct trace_output *output);
/* The first run that has the time of the last branch. There must be a branch. */
size_t ends_first_trailing_run(const struct trace_output *output);
