/*
 * Reading the threads' logs back as the rows of `calls`, a chunk at a time. A thread's ids are consecutive.
 *
 *     main thread   calls_next_chunk()   walks the log: a step for each run of paired frames, not each frame
 *     any thread    calls_group()        finds each frame's group
 *     main thread   calls_number()       numbers the groups that are new
 *     any thread    calls_each()         gives the rows, and adds them to their groups' totals
 */
#pragma once

#include "calls/call_paths.h"
#include "calls/packed_frames.h"

struct call_row {
    u64 id, parent_id;
    u32 group_id;
    u64 first_call_ns;  /* of the group */
    struct frame frame; /* for its function and kind, see the group */
};

/* Zero is a new one. */
struct call_chunk {
    u64 first_id;
    size_t count;
    VEC(struct chunk_item) items;
    VEC(u8) bytes;
    VEC(struct chunk_group) groups;
    VEC(struct chunk_slot) slots;
    VEC(u32) new_groups;
    VEC(struct chunk_frame) frames;
    VEC(struct chunk_parent) parents;
};

struct stacks;

struct calls *calls_open(const struct stacks *stacks, const struct packed_frames *packed, struct spill *spill,
                         struct call_paths *paths);
void calls_close(struct calls *calls);

bool calls_next_chunk(struct calls *calls, struct call_chunk *chunk);
void calls_group(const struct calls *calls, struct call_chunk *chunk);
void calls_number(struct calls *calls, struct call_chunk *chunk);
void calls_each(const struct calls *calls, struct call_chunk *chunk,
                void (*visit)(void *context, const struct call_row *row), void *context);
void call_chunk_free(struct call_chunk *chunk);
