/*
 * A thread's stack, shared by its parts:
 *
 *   stack_frames.c  opens and closes frames      stack.c        the rules for each kind of branch
 *   stack_saved.c   stacks that are put aside    stack_search.c which frame a jump or stray return goes to
 *
 * An epoch is a time for which the stack is known without a break. It begins with one frame, its root, for
 * the function that is running; when the root returns, its caller becomes the root, and the parent of all so
 * far. Frames below the `floor` are in doubt: they belong to an earlier epoch, which ended at `gap`. If
 * execution comes back to one of them they go on, and otherwise they end at the gap.
 */
#pragma once

#include "calls/stack.h"

/* A point in a thread's execution. */
struct mark {
    u64 sample_id, time_ns, order;
    struct tally tally;
    u64 off_cpu_ns;
    u64 frame_count;
};

struct live_frame {
    const struct function *function;
    const struct actor *actor;
    u64 return_ip; /* where its caller goes on; 0 if unknown */
    u64 position;  /* in the log; none for a root */
    struct mark entered;
    u64 children_ns, interrupt_ns;
    u8 kind, flags;
    bool is_kernel;
    bool is_stub;     /* its real function has not been reached yet */
    bool is_binder;   /* the dynamic linker, on the way from a stub to that function */
    bool is_gap;      /* it stands for time that is not traced */
    bool moved_stack; /* it has loaded the stack pointer */
};

/* The innermost frame of a stack that was put aside. Equal stacks are one object. */
struct saved_frame {
    const struct saved_frame *caller;
    const struct function *function;
    u64 return_ip;
    u64 kind;
};

/* A saved stack that may be the one now running, and its frame that is now the root (NULL past its end). */
struct candidate {
    const struct saved_frame *top, *at;
};

struct epoch {
    u64 position; /* of its LOG_ANCESTORS entry */
    struct mark began;
    VEC(struct log_entry) roots; /* those that have ended */
    VEC(struct candidate) candidates;
    bool is_confirmed; /* the candidates have predicted something */
};

struct setjmp_mark {
    size_t frame;
    u64 ip;
};

struct stack {
    struct thread *thread;
    struct stacks *stacks;
    struct thread_progress progress;
    struct frame_log log;
    struct mark now;
    const struct actor *actor;

    VEC(struct live_frame) frames;
    struct epoch epoch, doubted_epoch;
    size_t floor;
    struct mark gap;
    u64 loose_ns, loose_interrupt_ns; /* of the epochs since the gap */

    enum { RUNNING, PAUSED, SWITCHED_OUT } activity;
    bool is_lost;       /* since a hole, no code has been seen */
    bool doubts_resume; /* the frame at the top is a gap in which any frame may have ended */
    u64 last_exec;
    u64 resume_ip; /* where sigreturn or a VM entry should lead */
    VEC(struct setjmp_mark) setjmps;
    heap missed_turns;
    size_t forks_seen;
    const struct saved_frame *inherited;
};

struct stacks {
    const struct flow_setup *setup;
    struct spill *spill;
    struct hash_set by_thread, saved_frames, shelves;
    VEC(struct stack *) all;
    struct arena arena;
    struct symbol gap_symbols[FRAME_UNTRACED + 1]; /* by kind */
    const struct function *gap_functions[FRAME_UNTRACED + 1];
};

#define NO_FRAME SIZE_MAX

static inline bool stack_is_empty(const struct stack *stack)
{
    return stack->frames.count == stack->floor;
}

static inline struct live_frame *stack_top(const struct stack *stack)
{
    return VEC_LAST(&stack->frames);
}

/* ---- stack_frames.c: frames begin and end at `now` ---- */

struct live_frame *frames_push(struct stack *stack, const struct function *function, enum frame_kind kind,
                               u64 ip, u64 return_ip);
/* For a frame whose call was not seen. */
struct live_frame *frames_push_unseen(struct stack *stack, const struct function *function, u64 ip);
/* A root's end leaves its epoch open, for frames_add_root() or frames_end_epoch(). */
void frames_pop(struct stack *stack, u8 flags);
/* Execution goes on in this frame, which may be one in doubt. Those above it end without a return. */
void frames_go_on_in(struct stack *stack, size_t index);

void frames_begin_epoch(struct stack *stack, const struct function *function, u64 ip);
void frames_add_root(struct stack *stack, const struct function *function, u64 ip);
/* Ends its frames too. */
void frames_end_epoch(struct stack *stack);
void frames_add_paired(struct stack *stack, u64 piece_number, const struct stack_step *step);

/* ---- stack_search.c: each gives the index of the innermost such frame, or NO_FRAME ---- */

/* `is_thorough` lifts the limit on how far down they look. */
size_t search_returning_to(const struct stack *stack, u64 ip, bool is_thorough);
size_t search_running(const struct stack *stack, const struct function *function, bool is_thorough);
/* The one that an exception lands in, or that called the setjmp which a longjmp returns from. */
size_t search_unwound_to(const struct stack *stack, const struct edge *edge, bool is_thorough);
/* The system call, interrupt or guest that a branch returns from. */
size_t search_entry(const struct stack *stack, const struct edge *edge);

/* ---- stack_saved.c ---- */

/* The epoch's frames, and their callers as far as they are known. */
const struct saved_frame *saved_copy(struct stack *stack);
/* Whether a stack that the process has put aside waits to go on where the edge leads. */
bool saved_waits_for(struct stack *stack, const struct edge *edge);
bool saved_has_any(struct stack *stack);
/* Puts the stack aside, and begins an epoch at the edge's target. */
void saved_switch(struct stack *stack, const struct edge *edge);
/* For a new epoch in a forked process. */
void saved_inherit(struct stack *stack, u64 ip);
/* The root has returned to `ip`. */
void saved_narrow(struct epoch *epoch, u64 ip);
/* The root's own frame in the saved stack, if all candidates agree on it; else NULL. */
const struct saved_frame *saved_root(const struct epoch *epoch);
void saved_free(struct stacks *stacks);
