/*
 * The call stacks of all threads, as the stitcher keeps them. Each takes the steps that pairing left, in the
 * thread's own order over all CPUs, and gives them to the rules. This adds what the side-band knows: forks,
 * time off the CPU, and turns that the trace has missed. For the main thread only.
 */
#pragma once

#include "base/heap.h"
#include "calls/paired_piece.h"
#include "calls/stack.h"

/*
 * A deeper stack has all its frames ended, with a row of `errors`. It bounds the memory for runaway
 * recursion.
 */
enum { DEEPEST_STACK = 1 << 20 };

struct thread_stack {
    struct thread *thread; /* first, as it is the key */
    size_t index;          /* in `all` */
    struct stack stack;
    /* A thread that is not running may have been away since its last sample. SWITCHED_OUT is sure of that. */
    enum { THREAD_PAUSED, THREAD_RUNNING, THREAD_SWITCHED_OUT } activity;
    heap missed_turns; /* by order */
    size_t forks_seen; /* of its children in the timeline */
};

struct thread_stacks {
    const struct setup *setup;
    struct stack_common common;
    VEC(struct thread_stack *) all; /* in order of first use, which is the order of their frames' ids */
    struct hash_set by_thread;
    struct arena arena;
};

/* It must not be moved afterwards. */
void thread_stacks_init(struct thread_stacks *stacks, const struct setup *setup, struct spill *spill,
                        struct pool *pool);
void thread_stacks_free(struct thread_stacks *stacks);

/* It is made on first use, and lasts as long as `stacks`. */
struct thread_stack *thread_stacks_get(struct thread_stacks *stacks, struct thread *thread);
/* stack_end_all() for each. */
void thread_stacks_end_all(struct thread_stacks *stacks);
/* Of all threads. */
u64 thread_stacks_frame_count(const struct thread_stacks *stacks);

/* A step of a piece, with what the stitcher knows about its sample. */
struct placed_step {
    const struct stack_step *step;
    const struct comm_thread *comm_thread;
    u64 last_exec;
    u64 piece_number;
    u64 sample_id, time_ns, order;
    struct tally tally; /* since the piece's step before */
};

/* False if the stack grew too deep, and its frames were ended. */
bool thread_stacks_take(struct thread_stacks *stacks, struct thread_stack *thread,
                        const struct placed_step *placed);

/* The threads that were switched to on a CPU between two moments had turns that the trace does not show. */
void thread_stacks_miss_turns(struct thread_stacks *stacks, i32 cpu, u64 from, u64 until);
