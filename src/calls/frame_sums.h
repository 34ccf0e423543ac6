/*
 * What a survey keeps of a piece's short frames: their sums, for each call path. A path here begins at the
 * frame that the thread's stack has on top, whichever that turns out to be. So there is a new tree of sums
 * after each step (paired_piece.h), and a call costs one look into a table that fits a core's cache.
 *
 *     f(); g(); f();  where f calls h      sums:  0: f, 2 calls      2: g, 1 call
 *                                                 1: h below 0, 2 calls
 */
#pragma once

#include "base/vec.h"
#include "calls/frame.h"

struct frame_sum {
    u64 key; /* its parent, above its packed function and kind */
    struct tally tally;
    u64 elapsed_ns, children_ns, longest_ns;
    u64 calls;
    u64 threshold; /* a frame that reaches this is stored, and not added here */
    u64 last_call_ns, last_elapsed_ns; /* of the last call, as an example of them */
};

/* Zero is a new one. It keeps its memory from one piece to the next. */
struct frame_sums {
    VEC(struct frame_sum) sums; /* a parent comes before its children; index 0 is not used */
    u32 first;                  /* of the present tree */
    u32 *slots;                 /* a hash table of indexes, where those of earlier trees count as free */
    size_t slot_mask;
    size_t largest_tree;        /* of the piece */
};

/* As a parent, this and the index of a tree's first sum stand for the frame around the tree. */
#define SUM_ROOT (UINT32_C(1) << 31)

void frame_sums_clear(struct frame_sums *sums);
void frame_sums_free(struct frame_sums *sums);

/* Returns what stands as the parent of its outermost sums. */
static inline u32 frame_sums_begin_tree(struct frame_sums *sums)
{
    sums->first = (u32)sums->sums.count;
    return SUM_ROOT | sums->first;
}

static inline u64 frame_sum_key(u32 parent, u32 function_and_kind)
{
    return (u64)parent << 32 | function_and_kind;
}

/* The index of the sum with this key, which gets `threshold` if it is new. That spoils any finder. */
u32 frame_sums_find(struct frame_sums *sums, u64 key, u64 threshold);

/* What it takes to find most sums at once. */
struct sum_finder {
    struct frame_sum *sums;
    const u32 *slots;
    size_t slot_mask;
};

static inline struct sum_finder frame_sums_finder(const struct frame_sums *sums)
{
    return (struct sum_finder){sums->sums.items, sums->slots, sums->slot_mask};
}

static inline u64 frame_sum_hash(u64 key)
{
    return key * 0x9e3779b97f4a7c15 >> 38;
}

/* The index of some sum, which is likely to be the one with this key if there is one. */
static inline u32 sum_finder_guess(const struct sum_finder *finder, u64 key)
{
    return finder->slots[frame_sum_hash(key) & finder->slot_mask];
}

static inline void frame_sum_add(struct frame_sum *sum, u64 call_ns, u64 elapsed_ns, u64 children_ns,
                                 struct tally tally)
{
    sum->calls++;
    tally_add(&sum->tally, tally);
    sum->elapsed_ns += elapsed_ns;
    sum->children_ns += children_ns;
    sum->longest_ns = max_u64(sum->longest_ns, elapsed_ns);
    sum->last_call_ns = call_ns;
    sum->last_elapsed_ns = elapsed_ns;
}
