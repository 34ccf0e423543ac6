/*
 * Pairing takes samples a "leg" at a time, in two loops. This is the first: it counts them, and lists the
 * "stops", which are those that concern the stack. It has next to no branch that depends on a sample.
 */
#pragma once

#include "calls/pairer.h"

enum { LONGEST_LEG = 255 };

struct leg {
    u64 first, end;         /* of its samples */
    u64 instructions;       /* of all those */
    size_t stop_count;
    /* For each stop: its place in the leg, and the leg's instructions up to and including it. */
    u8 places[LONGEST_LEG + BUNDLE_MOST_STOPS];
    u32 instructions_to[LONGEST_LEG + BUNDLE_MOST_STOPS];

    size_t next_use; /* of the output's `bundles`; 0 for a piece's first leg */
};

/* Makes it the leg that begins at `first` and ends no later than `end`. Its samples belong to `owner`. */
void leg_take(struct leg *leg, struct pairer *pairer, struct paired_piece *piece, u64 first, u64 end, u32 owner);
