/*
 * What a survey keeps of a piece's short frames: their sums, for each call path. A path here begins at the
 * frame that the thread's stack has on top, whichever that turns out to be. So there is a new tree of sums
 * after each step (paired_piece.h), and a call costs one look into a table that fits a core's cache.
 *
 *     f(); g(); f();  where f calls h      sums:  0: f, 2 calls      2: g, 1 call
 *                                                 1: h below 0, 2 calls
 *
 * A path whose slot another has taken simply gets a second sum, which spares the hot loop a branch that no
 * processor can predict. Slots go by addresses alone, so the sums depend only on the piece.
 */
#pragma once

#include "base/vec.h"
#include "calls/frame.h"

/* One cache line. */
struct frame_sum {
    u64 elapsed_ns;
    struct tally tally;
    u64 children_ns, longest_ns;
    u64 last_call_ns; /* the last call is an example of them */
    u32 last_elapsed_ns, calls;
};

struct sum_slot {
    u64 key; /* the parent's number, above the packed function and kind */
    u32 number;
};

enum { SUM_SLOTS = 1 << 13 };

/*
 * Zero is a new one. Sums are numbered on from piece to piece, and the frame around each tree has a number
 * too, so that no slot has to be emptied.
 */
struct frame_sums {
    struct sum_slot *slots;
    struct frame_sum *sums; /* of the piece; a parent comes before its children, and unused ones are zero */
    u64 *keys;              /* beside those */
    size_t capacity;
    u32 piece_start, tree_start, end; /* numbers; the second is that of the frame around the present tree */
};

void frame_sums_begin_piece(struct frame_sums *sums);
void frame_sums_free(struct frame_sums *sums);

void frame_sums_grow(struct frame_sums *sums, size_t least_capacity);

/* Makes room for so many more, which may move them. */
static inline void frame_sums_reserve(struct frame_sums *sums, size_t more)
{
    if (UNLIKELY(sums->end - sums->piece_start + more >= sums->capacity))
        frame_sums_grow(sums, sums->end - sums->piece_start + more + 1);
}

static inline u32 frame_sums_tree_size(const struct frame_sums *sums)
{
    return sums->end - sums->tree_start - 1;
}

/* Returns the number of the frame around it, whose own sum stays empty. */
u32 frame_sums_begin_tree(struct frame_sums *sums);

/* Tells call paths apart, well enough to give them different slots. The frame around a tree has 0. */
static inline u32 sum_path_hash(u32 parent_hash, u32 function_hash)
{
    return (parent_hash << 5 | parent_hash >> 27) + function_hash;
}

/* The number of a sum for that call path. There must be room for a new one. */
static ALWAYS_INLINE u32 frame_sums_find(struct frame_sums *sums, u32 parent, u32 function_and_kind,
                                         u32 path_hash)
{
    /* Slots come in pairs, and the one last used is first. */
    struct sum_slot *pair = &sums->slots[path_hash % (SUM_SLOTS / 2) * 2];
    u64 key = (u64)parent << 32 | function_and_kind;
    size_t is_second = pair[0].key != key;
    struct sum_slot found = pair[is_second];
    u32 is_new = found.key != key, number = found.number + ((sums->end - found.number) & -is_new);
    sums->keys[sums->end - sums->piece_start] = key;
    sums->end += is_new;
    pair[1] = pair[!is_second];
    pair[0] = (struct sum_slot){key, number};
    return number;
}

static ALWAYS_INLINE void frame_sums_add(const struct frame_sums *sums, u32 number, u64 call_ns,
                                         u64 elapsed_ns, u64 children_ns, struct tally tally)
{
    struct frame_sum *sum = &sums->sums[number - sums->piece_start];
    sum->calls++;
    tally_add(&sum->tally, tally);
    sum->elapsed_ns += elapsed_ns;
    sum->children_ns += children_ns;
    sum->longest_ns = max_u64(sum->longest_ns, elapsed_ns);
    sum->last_call_ns = call_ns;
    sum->last_elapsed_ns = (u32)min_u64(elapsed_ns, UINT32_MAX);
}
