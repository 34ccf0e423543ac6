/*
 * Makes the steps of a piece, out of what pairing cannot settle. Before a step, every frame that is open in
 * the piece is handed over to the thread's stack, so the table of rules always sees all live frames.
 */
#pragma once

#include "calls/pairer.h"

/* The pairing of one piece. */
struct pairing {
    struct paired_piece *piece;
    struct pairer *pairer;
    const struct setup *setup;
    struct piece_point now;
    struct run_mark run; /* that of `now`, or a later one */
    u64 run_end;         /* past its last sample */
    struct sample_place last_step;
    size_t placed_depth; /* how many of the open frames have a place in `frames`; SIZE_MAX for all */
    u32 handed_over;     /* the frames before this one are in steps */
    bool needs_step; /* for the next branch, whatever it is, since the thread's stack may be in any state */
    /* The innermost frame may have inlined ones open, which the next branch may end. */
    bool watches_inlines;
    /* That of the last step, if it was steady (trace/inline_script.h). */
    const struct inline_scope *steady_scope;
};

/* For a pairing that has only its pointers. */
void steps_begin(struct pairing *pairing);

/* Whether the next sample must come here, whatever it is. */
static inline bool steps_want_next(const struct pairing *pairing)
{
    return pairing->needs_step || pairing->watches_inlines;
}

/* For the sample at `now`, which the plain rules have not settled. */
void steps_take_sample(struct pairing *pairing, const struct edge *edge);

/* The thread's stack as it is at `now` is that of the bare sample with this index. */
void steps_note_chain(struct pairing *pairing, u64 recorded);

/* Brings the thread's stack up to `now`, before something else may happen to it. */
void steps_pause(struct pairing *pairing);
