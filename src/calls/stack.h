/*
 * One thread's call stack, and the ways in which its frames can begin and end. The rules (rules.c) decide
 * which of these a branch calls for. Every frame that begins here is logged exactly once, within its parent.
 *
 * A trace begins in the middle of a program, so the stack begins with one frame, a root, for the function
 * that is running. When the root returns, its caller becomes the root, and the parent of all so far. The
 * frames from such a beginning until the stack is no longer known form one tree.
 *
 * Most holes end all frames. But where the way back is sure to show in the trace, as from missing kernel code
 * (stitch/losses.c), the old frames may turn out to have lasted; and so they may when the rules have lost
 * track. They then stay at the bottom of the array, in doubt, while a new tree grows above them:
 *
 *     frames:  [ main  serve | unknown  leaf ]      If execution comes back to `serve`, the trees since the
 *                in doubt      the present tree     hole become its children. If not, it ended at the hole.
 */
#pragma once

#include "calls/frame_log.h"
#include "calls/grafts.h"
#include "calls/plain_rules.h"
#include "calls/roots.h"
#include "trace/output.h"

/* What the stacks of all threads have in common. */
struct stack_common {
    struct spill_pages log_pages;
    bool has_filters; /* address filters turn tracing off, so where it ends need not be the kernel's entry */
    bool follows_inlines;
    bool has_pauses; /* other events do, at any place */
    struct saved_stacks saved;
    struct grafts grafts; /* without a `setup` unless it is a zoom */
    /* By kind: what a placeholder is a call of. */
    struct symbol placeholder_symbols[FRAME_KIND_COUNT];
    const struct function *placeholders[FRAME_KIND_COUNT];
};

/*
 * A point in a thread's execution. The sums are from its start, so a frame's own are the difference of two.
 */
struct stack_point {
    u64 sample_id, time_ns, order;
    struct tally tally;
    u64 off_cpu_ns;
    u64 frame_count;
};

/* A frame that has not ended. */
struct live_frame {
    struct frame_head head;
    const struct function *function;
    const struct comm_thread *comm_thread;
    u64 position; /* in the log; none for a root */
    struct stack_point entered;
    u64 seen_after; /* the thread's instructions until it came into sight, which for a root is after `entered`
                     */
    u64 children_ns, interrupt_ns;
    u8 flags; /* enum frame_flag */
    bool is_kernel;
    bool is_binder;          /* the dynamic linker, on the way from a stub to its function */
    bool is_placeholder;     /* it stands for time that is not traced, such as "[syscall]" */
    bool has_moved_stack;    /* it has loaded the stack pointer, and no rule has explained that yet */
    bool has_swapped_stacks; /* and it had saved the old one */
};

/* A frame of an inlined function. The rules never see these, so they have an array of their own. */
struct inline_frame {
    struct live_frame frame;
    const struct inline_scope *scope;
    size_t host;              /* the index of the real frame that it is in */
    bool is_paused;           /* its host's own code has run since its last instruction */
    struct stack_point pause; /* from then on */
};

struct frame_tree {
    u64 position; /* of its LOG_ROOT_LIST */
    struct stack_point began;
    root_list roots; /* those that have ended */
    struct candidates candidates;
};

/* Where a longjmp or an exception can lead. */
struct handler {
    size_t frame; /* the index of the one that has registered it */
    u64 ip;
    bool is_used_up; /* by a jump to it, as an exception's handler is; that of a setjmp stays */
};

/* An instruction that was interrupted before it ran, and where it would have led. Zero is none. */
struct trapped_instruction {
    const struct symbol *function;
    u64 next, target; /* the second is 0 unless it is a direct or conditional branch */
    bool is_call;
};

/* It begins as zero but for `common`, `process` and `number`. */
struct stack {
    struct stack_common *common;
    const struct thread *process;
    u64 number; /* among all stacks, in the order of their rows */
    struct frame_log log;

    /*
     * Frames begin and end at `now`, and new ones belong to `comm_thread`. The caller keeps both up to date.
     */
    struct stack_point now;
    const struct comm_thread *comm_thread;

    VEC(struct live_frame) frames;    /* outermost first */
    VEC(struct inline_frame) inlined; /* likewise */
    struct frame_tree tree;

    struct {
        size_t count;           /* of the frames */
        struct frame_tree tree; /* the one that they belong to */
        struct stack_point since;
        u64 children_ns, interrupt_ns; /* of the trees that have ended since */
    } doubted;

    /* What rules remember from one branch to a later one. */
    bool is_lost;       /* since a hole, no code has been seen */
    bool doubts_resume; /* any frame may have ended while the placeholder at the top lasted */
    u64 last_exec;      /* the moment of the exec that began the program whose frames these are */
    u64 resume_ip;      /* where sigreturn, a return probe or a VM entry should lead; or 0 */
    u64 visited_frames; /* interpreted ones, by an unwinder since it began */
    struct trapped_instruction trapped;  /* by the last interrupt of the program's own code */
    VEC(struct handler) handlers;        /* of the live frames, outermost first */
    const struct saved_frame *inherited; /* from the parent of a forked process, until it is first seen */
};

/* Sets the placeholders, and leaves the other fields. `common` must not be moved afterwards. */
void stack_common_add_placeholders(struct stack_common *common, struct graph *graph);

void stack_free(struct stack *stack);

/* Whether the present tree has no live frame. There may be frames in doubt. */
static inline bool stack_is_empty(const struct stack *stack)
{
    return stack->frames.count == stack->doubted.count;
}

static inline struct live_frame *stack_top(const struct stack *stack)
{
    return VEC_LAST(&stack->frames);
}

static inline bool stack_has_placeholder_on_top(const struct stack *stack)
{
    return !stack_is_empty(stack) && stack_top(stack)->is_placeholder;
}

/* ---- Frames. `ip` only tells whether one is in the kernel. ---- */

/* The stack must not be empty for these five. */
struct live_frame *stack_push(struct stack *stack, const struct function *function, enum frame_kind kind,
                              u64 ip, u64 return_ip);
/* For a frame whose call was not seen. */
void stack_push_unseen(struct stack *stack, const struct function *function, u64 ip);
/* For time that is not traced. */
void stack_push_placeholder(struct stack *stack, enum frame_kind kind, u64 ip, u64 return_ip);
/* Whole subtrees that pairing has settled become children of the innermost frame. */
void stack_add_paired(struct stack *stack, u64 piece_number, u32 first, u32 count, u64 elapsed_ns);
/* The same for a tree of sums, which brings no time of its own. It counts as one frame, and so has a parent.
 */
void stack_add_sums(struct stack *stack, u64 piece_number, u32 first, u32 count);

/* A root's end leaves its tree open, for stack_add_root() or stack_end_tree(). */
void stack_pop(struct stack *stack, u8 flags);
/* Execution goes on in this frame, which may be one in doubt. Those above it end without a return. */
void stack_go_on_in(struct stack *stack, size_t index);
/* This frame returns, and with it the tail calls that it led to. Any others above it end without a return. */
void stack_return_from(struct stack *stack, size_t index, u8 flags);

/* The innermost real frame has an inlined one begin or end at a point, which may be before `now`. */
void stack_push_inlined(struct stack *stack, const struct inline_scope *scope,
                        const struct function *function, struct stack_point entered);
void stack_pop_inlined(struct stack *stack, const struct stack_point *end, u8 flags);

/* For the plain rules, whose `frames` is then a `struct stack`. */
extern const struct frame_ops stack_ops;

/* ---- Trees ---- */

/* Both need an empty stack. The second is for the caller of a root that has ended. */
void stack_begin_tree(struct stack *stack, const struct function *function, u64 ip);
void stack_add_root(struct stack *stack, const struct function *function, u64 ip);
/* Ends its frames too, without a return. */
void stack_end_tree(struct stack *stack);

/* Ends every frame, and puts the present tree's aside, for any thread of the process to resume. */
void stack_suspend(struct stack *stack);

/* Ends every frame, those in doubt too, since nothing is known of what comes next. */
void stack_end_all(struct stack *stack);
/* The same, unless what comes next proves that a frame has lasted. */
void stack_doubt(struct stack *stack);

/* ---- Reading it ---- */

/* The present tree's live frames, and their callers as far as those are known. */
const struct saved_frame *stack_save(struct stack *stack);
/* Adds the functions of up to `most` of those frames, innermost first. */
void stack_call_chain(const struct stack *stack, size_t most, function_list *chain);
