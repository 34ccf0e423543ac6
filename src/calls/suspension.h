/*
 * A call that is suspended by a switch of stacks has a row for each time that it runs. This is what links
 * those rows, and sums them up.
 */
#pragma once

#include "calls/frame.h"

/* A row before it has an id: the number of its thread's stack, and its place among that stack's frames. */
struct row_place {
    u64 stack : 24, index : 40;
};

/* A call from its entry to the end of one of its rows. */
struct call_so_far {
    struct row_place first_row;
    u64 entry_ns, end_ns;
    u64 suspended_ns, off_cpu_ns, interrupt_ns, instructions;
    bool is_entry_seen;
    bool is_guess; /* at some link, other waiting stacks fitted as well */
};

/* A row that a switch has ended. */
struct suspended_row {
    struct row_place place;
    u64 resumption; /* as in its frame */
    struct call_so_far call;
};

/* A row that continues one. It is kept in the scratch file; see `resumption` in struct frame. */
struct resumption {
    struct row_place continues;
    u64 earlier; /* that row's own `resumption` */
    struct call_so_far call;
};

/* For a frame that continues none; `first_row` is left for the caller. */
static inline struct call_so_far call_so_far_of(const struct frame *frame)
{
    return (struct call_so_far){.entry_ns = frame->call_ns,
                                .end_ns = frame->call_ns + frame->elapsed_ns,
                                .off_cpu_ns = frame->off_cpu_ns,
                                .interrupt_ns = frame->interrupt_ns,
                                .instructions = frame->tally.instructions,
                                .is_entry_seen = !(frame->flags & FRAME_NO_CALL)};
}

static inline struct call_so_far call_so_far_with(struct call_so_far call, const struct frame *frame)
{
    /* The times of two CPUs are each a little early, so a resumption can seem to come first. */
    call.suspended_ns += frame->call_ns - min_u64(call.end_ns, frame->call_ns);
    call.end_ns = frame->call_ns + frame->elapsed_ns;
    call.off_cpu_ns += frame->off_cpu_ns;
    call.interrupt_ns += frame->interrupt_ns;
    call.instructions += frame->tally.instructions;
    return call;
}
