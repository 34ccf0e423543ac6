/*
 * Goes through the logs of all threads, once the trace has ended, and gives each frame its "place": a number
 * from 1, in order of entry and thread by thread. So a frame's descendants have the places that follow its
 * own. Unless it is a survey, places are the ids of `calls`.
 */
#pragma once

#include "calls/packed_frames.h"
#include "calls/packed_sums.h"
#include "calls/thread_stacks.h"

/* What a piece has left in the scratch file. */
struct packed_piece {
    struct packed_frames frames;
    struct packed_sums sums;
};

/* All that holds the frames. It only borrows these. */
struct frame_store {
    struct thread_stacks *stacks;
    const struct packed_piece *pieces; /* for each of the plan's */
    struct spill *spill;
    u64 *first_places; /* for each stack */
    u64 place_count;
};

/* All frames must have ended. */
void frame_store_open(struct frame_store *store, struct thread_stacks *stacks,
                      const struct packed_piece *pieces, struct spill *spill);
void frame_store_close(struct frame_store *store);

static inline u64 frame_store_place(const struct frame_store *store, struct row_place place)
{
    return store->first_places[place.stack] + place.index;
}

/* For a frame's `resumption`; on any thread. */
struct resumption frame_store_resumption(const struct frame_store *store, u64 resumption);

/* It begins as zero but for `store`. */
struct log_walk {
    const struct frame_store *store;
    size_t thread; /* whose log is being read */
    struct log_cursor cursor;
    u64 place, passed; /* the first place of the last entry, and its last */
};

/* As frame_log_next(), but NULL only after the last thread's. */
const struct log_entry *log_walk_next(struct log_walk *walk);
