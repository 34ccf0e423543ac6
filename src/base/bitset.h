/*
 * A set of numbers below some bound, at a bit for each, which can also tell how many of its members lie below
 * a number. So it renumbers what is kept of an array. Zero is an empty one with a bound of 0.
 */
#pragma once

#include "base/vec.h"

struct bitset {
    VEC(u64) words;
    VEC(u64) ranks; /* for each word, the members before it */
};

/* Empties it, and keeps its memory. */
void bitset_reset(struct bitset *set, u64 bound);
void bitset_free(struct bitset *set);

static inline void bitset_add(struct bitset *set, u64 number)
{
    set->words.items[number / 64] |= UINT64_C(1) << number % 64;
}

static inline bool bitset_has(const struct bitset *set, u64 number)
{
    return set->words.items[number / 64] >> number % 64 & 1;
}

#define BITSET_END UINT64_MAX

/* The least member from `number` on, or BITSET_END. */
static inline u64 bitset_next(const struct bitset *set, u64 number)
{
    for (u64 at = number / 64, mask = UINT64_MAX << number % 64; at < set->words.count;
         at++, mask = UINT64_MAX)
        if (set->words.items[at] & mask)
            return at * 64 + (unsigned)__builtin_ctzll(set->words.items[at] & mask);
    return BITSET_END;
}

#define BITSET_EACH(number, set) \
    for (u64 number = bitset_next(set, 0); (number) != BITSET_END; (number) = bitset_next(set, (number) + 1))

/* Once all are added: makes bitset_rank() work, and returns how many there are. */
u64 bitset_count(struct bitset *set);

/* How many members are less than `number`, which may be the bound. */
static inline u64 bitset_rank(const struct bitset *set, u64 number)
{
    u64 below = set->words.items[number / 64] & ~(UINT64_MAX << number % 64);
    return set->ranks.items[number / 64] + (below ? (unsigned)__builtin_popcountll(below) : 0);
}
