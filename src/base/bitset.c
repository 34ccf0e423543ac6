#include "base/bitset.h"

#include <string.h>

void bitset_reset(struct bitset *set, u64 bound)
{
    size_t count = bound / 64 + 1;
    set->words.count = 0;
    VEC_RESERVE(&set->words, count);
    memset(set->words.items, 0, count * sizeof *set->words.items);
    set->words.count = count;
}

void bitset_free(struct bitset *set)
{
    VEC_FREE(&set->words);
    VEC_FREE(&set->ranks);
}

u64 bitset_count(struct bitset *set)
{
    u64 count = 0;
    VEC_RESERVE(&set->ranks, set->words.count);
    for (size_t i = 0; i < set->words.count; i++) {
        set->ranks.items[i] = count;
        if (set->words.items[i])
            count += (unsigned)__builtin_popcountll(set->words.items[i]);
    }
    return count;
}
