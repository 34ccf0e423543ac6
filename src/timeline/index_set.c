/* Six levels of 64-bit words cover any u32, and an operation touches at most two words on each. */
#include "timeline/index_set.h"

#include "base/memory.h"

void index_set_open(struct index_set *set, u32 bound)
{
    *set = (struct index_set){0};
    size_t words = max_u64(bound, 1);
    do {
        words = (words + 63) / 64;
        set->begins[set->levels + 1] = set->begins[set->levels] + words;
        set->levels++;
    } while (words > 1);
    set->words = mem_zalloc(set->begins[set->levels], sizeof(u64));
}

void index_set_close(struct index_set *set)
{
    free(set->words);
}

static u64 *word_of(const struct index_set *set, unsigned level, u32 index)
{
    return &set->words[set->begins[level] + index / 64];
}

void index_set_add(struct index_set *set, u32 index)
{
    for (unsigned level = 0; level < set->levels; level++, index /= 64)
        *word_of(set, level, index) |= 1ull << index % 64;
}

void index_set_remove(struct index_set *set, u32 index)
{
    for (unsigned level = 0; level < set->levels; level++, index /= 64)
        if (*word_of(set, level, index) &= ~(1ull << index % 64))
            break;
}

static u32 outer_bit(u64 word, bool lowest)
{
    return (u32)(lowest ? __builtin_ctzll(word) : 63 - __builtin_clzll(word));
}

/* Climbs until a word has a member on the wanted side, then descends to the closest one. */
static u32 nearest(const struct index_set *set, u32 index, bool upward)
{
    for (unsigned level = 0; level < set->levels; level++, index /= 64) {
        u64 own = 1ull << index % 64;
        u64 side = upward ? -own : own | (own - 1);
        /* Above the first level, the index's own bit stands for a word that has been searched. */
        u64 word = *word_of(set, level, index) & side & (level ? ~own : ~0ull);
        if (!word)
            continue;
        index = index / 64 * 64 + outer_bit(word, upward);
        while (level--)
            index = index * 64 + outer_bit(*word_of(set, level, index * 64), upward);
        return index;
    }
    return INDEX_NONE;
}

u32 index_set_at_or_below(const struct index_set *set, u32 index)
{
    return nearest(set, index, false);
}

u32 index_set_at_or_above(const struct index_set *set, u32 index)
{
    return nearest(set, index, true);
}
