/*
 * What a survey keeps of a piece's short frames: their sums, for each call path. A path here begins at the
 * frame that the thread's stack has on top, whichever that turns out to be. So there is a new tree of sums
 * after each step (paired_piece.h), and a call costs one look into a table that fits a core's cache.
 *
 *     f(); g(); f();  where f calls h      sums:  0: f, 2 calls      2: g, 1 call
 *                                                 1: h below 0, 2 calls
 *
 * A path that finds no free slot takes another's, which then simply gets a second sum. Slots go by addresses
 * alone, so the sums depend only on the piece.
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

enum { SUM_SLOTS = 1 << 14, SUM_TRIES = 4 };

/* Zero is a new one. The frame around each tree has a sum too, which stays empty. */
struct frame_sums {
    struct frame_sum *sums; /* of the piece; a parent comes before its children, and unused ones are zero */
    u64 *keys;              /* beside those; see sum_key(). 0 for the frame around a tree. */
    u16 *slots;             /* by a path's hash: the index of its sum, as far as that fits; 0 if free */
    size_t capacity;
    u32 tree_start, end; /* indexes; the first is that of the frame around the present tree */
};

void frame_sums_begin_piece(struct frame_sums *sums);
void frame_sums_free(struct frame_sums *sums);

void frame_sums_grow(struct frame_sums *sums, size_t least_capacity);

/* Makes room for so many more, which may move them. */
static inline void frame_sums_reserve(struct frame_sums *sums, size_t more)
{
    if (UNLIKELY(sums->end + more >= sums->capacity))
        frame_sums_grow(sums, sums->end + more + 1);
}

static inline u32 frame_sums_tree_size(const struct frame_sums *sums)
{
    return sums->end - sums->tree_start - 1;
}

/* Returns the index of the frame around it. */
u32 frame_sums_begin_tree(struct frame_sums *sums);

/* Tells call paths apart, well enough to give them different slots. The frame around a tree has 0. */
static inline u32 sum_path_hash(u32 parent_hash, u32 function_hash)
{
    return (parent_hash << 5 | parent_hash >> 27) + function_hash;
}

static inline u64 sum_key(u32 parent, u32 function_and_kind)
{
    return (u64)(parent + 1) << 32 | function_and_kind;
}

static inline u32 sum_key_parent(u64 key)
{
    return (u32)(key >> 32) - 1;
}

/* The index of a sum for that call path. There must be room for a new one. */
static ALWAYS_INLINE u32 frame_sums_find(struct frame_sums *sums, u32 parent, u32 function_and_kind,
                                         u32 path_hash)
{
    u16 *slot = &sums->slots[path_hash % SUM_SLOTS];
    u64 key = sum_key(parent, function_and_kind);
    if (LIKELY(sums->keys[*slot] == key))
        return *slot;
    for (unsigned tries = 1; UNLIKELY(*slot) && tries < SUM_TRIES; tries++)
        if (sums->keys[*++slot] == key)
            return *slot;
    u32 index = sums->end++;
    sums->keys[index] = key;
    *slot = (u16)index;
    return index;
}

static ALWAYS_INLINE void frame_sums_add(const struct frame_sums *sums, u32 index, u64 call_ns,
                                         u64 elapsed_ns, u64 children_ns, struct tally tally)
{
    struct frame_sum *sum = &sums->sums[index];
    sum->calls++;
    tally_add(&sum->tally, tally);
    sum->elapsed_ns += elapsed_ns;
    sum->children_ns += children_ns;
    sum->longest_ns = max_u64(sum->longest_ns, elapsed_ns);
    sum->last_call_ns = call_ns;
    sum->last_elapsed_ns = (u32)min_u64(elapsed_ns, UINT32_MAX);
}

/* For a call that took no time and no cycles, as most do. */
static ALWAYS_INLINE void frame_sums_add_instant(const struct frame_sums *sums, u32 index, u64 call_ns,
                                                 u64 branches, u64 instructions)
{
    struct frame_sum *sum = &sums->sums[index];
    sum->calls++;
    sum->tally.branches += branches;
    sum->tally.instructions += instructions;
    sum->last_call_ns = call_ns;
    sum->last_elapsed_ns = 0;
}
