/* Which frame execution goes on in, when a branch does not simply return from the innermost. */
#include "calls/stack_state.h"

/* A search that fails leaves the stack as deep as it was, so unless it must succeed it is kept short. */
enum { SHORT_SEARCH = 256 };

static size_t lowest(const struct stack *stack, bool is_thorough)
{
    return is_thorough || stack->frames.count < SHORT_SEARCH ? 0 : stack->frames.count - SHORT_SEARCH;
}

size_t search_returning_to(const struct stack *stack, u64 ip, bool is_thorough)
{
    for (size_t i = stack->frames.count; ip && i-- > lowest(stack, is_thorough);)
        if (stack->frames.items[i].return_ip == ip && stack->frames.items[i].kind != FRAME_JUMP)
            return i;
    return NO_FRAME;
}

static bool runs(const struct stack *stack, size_t index, const struct function *function)
{
    return stack->frames.items[index].function->symbol == function->symbol;
}

size_t search_running(const struct stack *stack, const struct function *function, bool is_thorough)
{
    for (size_t i = stack->frames.count; i-- > lowest(stack, is_thorough);)
        if (runs(stack, i, function))
            return i;
    return NO_FRAME;
}

/*
 * A function can be on the stack many times. The LSDA tells which of the calls under way has this landing
 * pad.
 */
static bool lands_in(const struct stack *stack, size_t index, const struct edge *edge)
{
    const struct live_frame *callee = &stack->frames.items[index + 1];
    const struct region *region = edge->key.to_region;
    /* An interrupted instruction has not run; a call has, and is the one before its return address. */
    u64 after = callee->return_ip + (callee->kind == FRAME_SIGNAL);
    return region && callee->kind != FRAME_JUMP && after > region->start && after <= region->end &&
           image_landing_pad(region->image, region_offset_of(region, after)) ==
               region_offset_of(region, edge->key.to_ip);
}

size_t search_unwound_to(const struct stack *stack, const struct edge *edge, bool is_thorough)
{
    for (size_t i = stack->setjmps.count; is_thorough && i-- > 0;)
        if (stack->setjmps.items[i].ip == edge->key.to_ip)
            return stack->setjmps.items[i].frame;
    for (size_t i = stack->frames.count - 1; i-- > lowest(stack, is_thorough);)
        if (runs(stack, i, edge->to_function) && lands_in(stack, i, edge))
            return i;
    return NO_FRAME;
}

size_t search_entry(const struct stack *stack, const struct edge *edge)
{
    bool leaves_guest = edge->key.type & BRANCH_VM_EXIT;
    for (size_t i = stack->frames.count; i-- > lowest(stack, false);) {
        const struct live_frame *frame = &stack->frames.items[i];
        bool is_entry = leaves_guest ? frame->kind == FRAME_VM
                                     : frame->kind == FRAME_SYSCALL || frame->kind == FRAME_INTERRUPT;
        if (is_entry && (i >= stack->floor || frame->return_ip == edge->key.to_ip))
            return i;
        if (!frame->is_kernel && i >= stack->floor && is_kernel_address(edge->key.ip))
            break;
    }
    return NO_FRAME;
}
