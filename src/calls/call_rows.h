/*
 * Reads the threads' logs back as the rows of `calls`, once the trace has ended. Frames get their ids here:
 * their places (log_walk.h), or in a survey their ranks among those that are kept (sieve.h). Every frame and
 * sum counts in the totals of its group.
 *
 * The work goes in chunks of some thousand frames, each through four stages. The two serial ones cost nothing
 * for each paired frame.
 *
 *     main thread   call_rows_next_chunk()   takes the next entries of the logs
 *     any thread    call_rows_group()        reads the packed frames and sums, and finds the group of each
 *     main thread   call_rows_number()       numbers the groups that are new; chunks must come in order
 *     any thread    call_rows_each()         gives the rows, and adds them to their groups' totals
 */
#pragma once

#include "calls/chunk_groups.h"
#include "calls/examples.h"
#include "calls/log_walk.h"

struct call_row {
    u64 id, parent_id; /* the second is 0 for an outermost frame */
    const struct call_group *group;
    u32 group_id;       /* from a copy that is nearer at hand than the group */
    struct frame frame; /* for its function and kind, see the group */
};

/* Zero is a new one. It keeps its memory from one use to the next. */
struct call_chunk {
    u64 first_id;
    size_t count; /* of its rows, which in a survey may be none */

    /* The rest is private. */
    u64 first_place;
    size_t place_count;
    VEC(struct chunk_item) items;
    packing_buffer bytes, sum_bytes; /* of its packed frames, and of the sums in hand */
    struct chunk_groups groups;
    VEC(struct chunk_frame) frames; /* for each place */
    VEC(struct chunk_parent) parents;
    VEC(u32) sum_groups;
};

/* All frames must have ended. `packed` has an entry for each piece of the plan. */
struct call_rows *call_rows_open(struct thread_stacks *stacks, const struct packed_piece *packed,
                                 struct spill *spill, struct call_paths *paths);
void call_rows_close(struct call_rows *rows);

u64 call_rows_count(const struct call_rows *rows);

/* False if no frame is left. */
bool call_rows_next_chunk(struct call_rows *rows, struct call_chunk *chunk);
void call_rows_group(struct call_rows *rows, struct call_chunk *chunk);
void call_rows_number(struct call_rows *rows, struct call_chunk *chunk);
void call_rows_each(struct call_rows *rows, struct call_chunk *chunk,
                    void (*visit)(void *context, const struct call_row *row), void *context);
/* The groups' totals are whole only once all chunks have been freed. */
void call_chunk_free(struct call_chunk *chunk);

/* After the last chunk. NULL unless it is a survey with timestamps. */
const struct examples *call_rows_examples(const struct call_rows *rows);

struct resumed_row {
    u64 continues_id, first_id;
    struct call_so_far call;
};

/* For a row that has a `resumption`; on any thread. It continues the last one before it that is stored. */
struct resumed_row call_rows_resumed(const struct call_rows *rows, const struct frame *frame);
