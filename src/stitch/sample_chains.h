/* Gives samples that have no recorded call chain the stack of their thread in the trace. For the main thread.
 */
#pragma once

#include "calls/thread_stacks.h"

/* Zero is a new one. */
struct sample_chains {
    VEC(struct noted_chain) noted; /* for bare samples that have not been merged yet */
    function_list chain;
};

void sample_chains_free(struct sample_chains *chains);

/* For a STEP_CHAIN. */
void sample_chains_note(struct sample_chains *chains, const struct stack *stack, u64 recorded);

struct chainless_sample {
    u64 index; /* among the recording's */
    u64 time_ns;
    const struct function *function;
    bool is_kernel;
};

/*
 * Both give a chain, innermost first, that lasts until the next call. It is empty if the trace does not show
 * the sample. The first is for ordinary samples, which must come in order, and the second for those in the
 * trace.
 */
const function_list *sample_chains_find(struct sample_chains *chains, const struct setup *setup,
                                        const struct thread_stack *thread,
                                        const struct chainless_sample *sample);
const function_list *sample_chains_of_stack(struct sample_chains *chains, const struct stack *stack,
                                            size_t most);
