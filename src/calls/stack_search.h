/*
 * Finding the frame that execution goes on in, when a branch does not simply return from the innermost.
 * Frames in doubt are searched too, since to come back to one is what proves that it has lasted.
 *
 * A search that fails leaves the stack as deep as it was, and could be repeated for every branch. So it looks
 * at the innermost few hundred frames only, unless it `is_thorough`.
 */
#pragma once

#include "calls/stack.h"

#define NO_FRAME SIZE_MAX

/* ---- Each gives the index of the innermost such frame, or NO_FRAME. ---- */

/* One that was called to return to `ip`. */
size_t search_returning_to(const struct stack *stack, u64 ip, bool is_thorough);
/* A call of this function. */
size_t search_running(const struct stack *stack, const struct function *function, bool is_thorough);

/* The index of the outermost frame to look at, for a rule with a search of its own. */
size_t search_limit(const struct stack *stack, bool is_thorough);

static inline bool frame_runs(const struct live_frame *frame, const struct function *function)
{
    return frame->function->symbol == function->symbol;
}

/* ---- Each makes the stack fit a place that no rule has explained, and leaves it not empty. ---- */

/* The first code seen after a hole, or at all. The stack is empty. */
void search_pick_up(struct stack *stack, const struct function *function, u64 ip);
/* The root has ended, and execution goes on in its caller, at the edge's target. */
void search_find_caller(struct stack *stack, const struct edge *edge);
/*
 * The edge's target is in the middle of a function. It goes on in a live call of that, or else starts over.
 */
void search_find_place(struct stack *stack, const struct edge *edge);
/* Puts all frames in doubt, and begins a tree at the edge's target. */
void search_start_over(struct stack *stack, const struct edge *edge);
