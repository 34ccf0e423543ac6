/*
 * The call stack of each thread, kept by the stitcher. It sees only the steps that pairing (pairing.c) left,
 * in the thread's order over all CPUs, and writes frames to the thread's log.
 */
#pragma once

#include "base/heap.h"
#include "calls/frame_log.h"

/* Deeper stacks are cut off, with a row of `errors`. */
enum { DEEPEST_STACK = 1 << 20 };

struct stacks *stacks_new(const struct flow_setup *setup, struct spill *spill);
void stacks_free(struct stacks *stacks);

struct stack *stacks_get(struct stacks *stacks, struct thread *thread);
/* In order of first use. */
size_t stacks_count(const struct stacks *stacks);
const struct frame_log *stacks_log(const struct stacks *stacks, size_t index);
/* Of all threads, once they are cut. */
u64 stacks_frame_count(const struct stacks *stacks);
void stacks_cut_all(struct stacks *stacks);

/* A step of a piece, with what the stitcher knows of it. */
struct stack_input {
    const struct stack_step *step;
    const struct edge *edge;
    const struct owner *owner;
    u64 piece_number;
    u64 sample_id, time_ns, order;
    struct tally tally; /* since the piece's step before */
};

/* False if the stack grew too deep, and was cut. */
bool stack_take(struct stack *stack, const struct stack_input *input);

/* Ends every frame at the thread's last sample: nothing is known of what comes next. */
void stack_cut(struct stack *stack);
/* The same, unless what comes next proves that a frame has gone on. */
void stack_doubt(struct stack *stack);
/* The thread has, or will have, a turn from then on that the trace does not show. */
void stack_miss_turn(struct stack *stack, u64 order);

/* Adds up to `most` functions, innermost first. */
void stack_call_chain(const struct stack *stack, size_t most, struct trace_output *output);

/* How far a thread has come. The stitcher keeps it up to date. */
struct thread_progress {
    bool has_samples;
    u64 last_sample_id;
    const struct cause *open_hole; /* its last hole's, if no sample has come since */
};

struct thread_progress *stack_progress(struct stack *stack);
