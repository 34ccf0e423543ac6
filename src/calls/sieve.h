/*
 * Chooses the frames that a survey stores. Pairing has left out its own short ones already, but a thread's
 * stack logs every frame, since one that is suspended or in doubt may yet turn out to matter. A frame is kept
 *
 *   - if it lasts long enough, or its function was named;
 *   - if it is an ancestor of one that is kept;
 *   - if it is the first or last row of a suspended call that lasts long enough from its entry to its final
 *     return, or that has another row which is kept.
 */
#pragma once

#include "base/bitset.h"
#include "calls/log_walk.h"

struct sieve {
    struct bitset places;    /* of the frames that are kept; a frame's id is its rank, from 1 */
    struct bitset functions; /* the indexes of theirs */
    u64 count;
};

void sieve_make(struct sieve *sieve, const struct frame_store *store, const struct setup *setup);
void sieve_free(struct sieve *sieve);
