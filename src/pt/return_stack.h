/*
 * A copy of the processor's own stack of return addresses. A return to the address on top is "compressed" to
 * one TNT bit, so the decoder has to keep the same stack to know where it went. It belongs to the CPU, not to
 * a thread, and is empty after a PSB or an overflow. This has nothing to do with the call stacks of calls/.
 */
#pragma once

#include "base/types.h"

enum { RETURN_STACK_SIZE = 64 }; /* as in the processor, which likewise drops the oldest */

/* Zero is an empty one. */
struct pt_return_stack {
    u64 addresses[RETURN_STACK_SIZE]; /* a ring */
    unsigned top, depth;
};

static inline void return_stack_push(struct pt_return_stack *stack, u64 address)
{
    stack->addresses[stack->top++ % RETURN_STACK_SIZE] = address;
    stack->depth += stack->depth < RETURN_STACK_SIZE;
}

/* 0 if it is empty. */
static inline u64 return_stack_pop(struct pt_return_stack *stack)
{
    if (!stack->depth)
        return 0;
    stack->depth--;
    return stack->addresses[--stack->top % RETURN_STACK_SIZE];
}

/* What the next pop would give, unless it is empty. */
static inline u64 return_stack_peek(const struct pt_return_stack *stack)
{
    return stack->addresses[(stack->top - 1) % RETURN_STACK_SIZE];
}

static inline void return_stack_clear(struct pt_return_stack *stack)
{
    stack->top = stack->depth = 0;
}
