/*
 * A frame is one call of a function, from its entry to its return: a row of `calls`. Time in the kernel, in a
 * guest or out of the trace's sight is a frame too, so a frame's children never overlap.
 */
#pragma once

#include "base/types.h"

/* Databases hold these numbers, so a new kind goes last. frame.c spells them. */
enum frame_kind {
    FRAME_CALL,
    FRAME_JUMP, /* a tail call: a child of the frame that jumped, which ends with it */
    FRAME_SYSCALL,
    FRAME_INTERRUPT,
    FRAME_SIGNAL,
    FRAME_VM,
    FRAME_UNTRACED,
    FRAME_INLINE, /* a run of an inlined function */
    FRAME_KIND_COUNT
};

/* The value of calls.kind. The schema's views get their spelling from here. */
const char *frame_kind_name(enum frame_kind kind);
/* What a frame of this kind is a call of, if its code is not traced, such as "[syscall]"; or NULL. */
const char *frame_kind_placeholder(enum frame_kind kind);

/* The trace does not show the frame's call, or its return. Databases hold these too. */
enum frame_flag { FRAME_NO_CALL = 1, FRAME_NO_RETURN = 2 };

/* Sums over samples. */
struct tally {
    u64 branches, instructions, cycles;
};

static inline struct tally tally_since(struct tally now, struct tally then)
{
    return (struct tally){now.branches - then.branches, now.instructions - then.instructions,
                          now.cycles - then.cycles};
}

static inline void tally_add(struct tally *sum, struct tally more)
{
    sum->branches += more.branches;
    sum->instructions += more.instructions;
    sum->cycles += more.cycles;
}

/*
 * A frame that has ended, less what follows from its place among the others. Frames are made in two ways, and
 * a new field needs both: on a thread's stack (stack.c), and within a piece (pairing.c, then
 * packed_frames.c). `children_ns` is an example that takes every way there is.
 */
struct frame {
    u64 descendants;
    u64 call_id, return_id; /* of the samples that began and ended it; 0 if none did, or it has no row */
    u64 call_ns, elapsed_ns;
    u64 children_ns, off_cpu_ns, interrupt_ns; /* how much of the elapsed time went on each */
    struct tally tally;                        /* with its descendants' */
    u64 resumption; /* if it continues a suspended frame, 1 more than where the scratch file says how; else 0
                     */
    u32 function;   /* its index in the graph */
    u8 kind;        /* enum frame_kind */
    u8 flags;       /* enum frame_flag */
    bool is_flat;   /* as in its head (plain_rules.h); only a root needs it */
};

/* What a frame adds to the interrupt time of its ancestors. */
static inline u64 frame_interrupt_share(const struct frame *frame)
{
    return frame->kind == FRAME_INTERRUPT ? frame->elapsed_ns - frame->off_cpu_ns : frame->interrupt_ns;
}

/* Sums over frames. */
struct call_totals {
    u64 calls, resumed_rows; /* a frame that continues another is one of the second */
    u64 unstored;            /* of the calls, those that a survey leaves out */
    u64 elapsed_ns, self_ns, off_cpu_ns, interrupt_ns, longest_ns;
    struct tally tally;
};

static inline void call_totals_add(struct call_totals *sum, const struct call_totals *more)
{
    sum->calls += more->calls;
    sum->unstored += more->unstored;
    sum->resumed_rows += more->resumed_rows;
    sum->elapsed_ns += more->elapsed_ns;
    sum->self_ns += more->self_ns;
    sum->off_cpu_ns += more->off_cpu_ns;
    sum->interrupt_ns += more->interrupt_ns;
    sum->longest_ns = max_u64(sum->longest_ns, more->longest_ns);
    tally_add(&sum->tally, more->tally);
}
