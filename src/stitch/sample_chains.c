#include "stitch/sample_chains.h"

#include "calls/chain_marks.h"

struct noted_chain {
    u64 recorded;
    function_list chain;
};

void sample_chains_free(struct sample_chains *chains)
{
    VEC_EACH (noted, &chains->noted)
        VEC_FREE(&noted->chain);
    VEC_FREE(&chains->noted);
    VEC_FREE(&chains->chain);
}

void sample_chains_note(struct sample_chains *chains, const struct stack *stack, u64 recorded)
{
    struct noted_chain noted = {.recorded = recorded};
    stack_call_chain(stack, LONGEST_HISTORY, &noted.chain);
    VEC_PUSH(&chains->noted, noted);
}

/* Takes the last that was noted for this sample, and forgets the others up to it. */
static void take_noted(struct sample_chains *chains, u64 index)
{
    size_t kept = 0;
    VEC_EACH (noted, &chains->noted) {
        if (noted->recorded > index) {
            chains->noted.items[kept++] = *noted;
        } else if (noted->recorded == index) {
            VEC_FREE(&chains->chain);
            chains->chain = noted->chain;
        } else {
            VEC_FREE(&noted->chain);
        }
    }
    chains->noted.count = kept;
}

/* Whether a trace of user space has the thread in the kernel. A snapshot may have ended there, and so not
 * know. */
static bool is_in_untraced_kernel(const struct setup *setup, const struct stack *stack, bool is_recent)
{
    const struct live_frame *top = stack_top(stack);
    return top->is_placeholder && (top->head.kind == FRAME_SYSCALL || top->head.kind == FRAME_INTERRUPT) &&
           (is_recent ||
            !(setup->trace->is_snapshot || setup->trace->is_sampled || setup->trace->has_pauses));
}

const function_list *sample_chains_find(struct sample_chains *chains, const struct setup *setup,
                                        const struct thread_stack *thread,
                                        const struct chainless_sample *sample)
{
    const struct stack *stack = &thread->stack;
    chains->chain.count = 0;
    take_noted(chains, sample->index);
    /* Only the stack of a thread that has paused is up to date. */
    if (chains->chain.count || !setup_can_place_samples(setup) || stack_is_empty(stack) ||
        thread->activity == THREAD_RUNNING)
        return &chains->chain;
    bool is_recent = sample->time_ns <= range_end(stack->now.order, LONGEST_SKID_NS);
    if (sample->is_kernel && is_in_untraced_kernel(setup, stack, is_recent))
        VEC_PUSH(&chains->chain, sample->function);
    else if (!is_recent || stack_top(stack)->function->symbol != sample->function->symbol)
        return &chains->chain;
    stack_call_chain(stack, LONGEST_HISTORY, &chains->chain);
    return &chains->chain;
}

const function_list *sample_chains_of_stack(struct sample_chains *chains, const struct stack *stack,
                                            size_t most)
{
    chains->chain.count = 0;
    stack_call_chain(stack, most, &chains->chain);
    return &chains->chain;
}
