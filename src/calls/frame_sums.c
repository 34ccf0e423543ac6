#include "calls/frame_sums.h"

enum { LEAST_SLOT_BITS = 12, SLOTS_FOR_EACH_SUM = 4 };

static size_t slot_count(const struct frame_sums *sums)
{
    return (size_t)1 << (64 - sums->shift);
}

/* Where the sum with this key is, or else would be. */
static u32 *slot_for(const struct frame_sums *sums, u64 key)
{
    size_t at = frame_sums_slot(sums, key);
    while (sums->slots[at] >= sums->first && sums->sums.items[sums->slots[at]].key != key)
        at = (at + 1) & (slot_count(sums) - 1);
    return &sums->slots[at];
}

static void make_slots(struct frame_sums *sums, size_t sum_count)
{
    sums->shift = 64 - LEAST_SLOT_BITS;
    while (slot_count(sums) < SLOTS_FOR_EACH_SUM * sum_count)
        sums->shift--;
    free(sums->slots);
    sums->slots = mem_zalloc(slot_count(sums), sizeof *sums->slots);
    for (u32 index = sums->first; index < sums->sums.count; index++)
        *slot_for(sums, sums->sums.items[index].key) = index;
}

void frame_sums_clear(struct frame_sums *sums)
{
    sums->sums.count = 0;
    VEC_PUSH(&sums->sums, (struct frame_sum){.key = UINT64_MAX}); /* where a free slot leads */
    sums->first = 1;
    make_slots(sums, sums->largest_tree); /* the next piece is likely to be like the last */
    sums->largest_tree = 0;
}

void frame_sums_free(struct frame_sums *sums)
{
    VEC_FREE(&sums->sums);
    free(sums->slots);
}

u32 frame_sums_find(struct frame_sums *sums, u64 key)
{
    u32 *slot = slot_for(sums, key);
    if (*slot >= sums->first)
        return *slot;
    u32 index = *slot = (u32)sums->sums.count;
    VEC_PUSH(&sums->sums, (struct frame_sum){.key = key});
    size_t size = sums->sums.count - sums->first;
    sums->largest_tree = max_u64(sums->largest_tree, size);
    if (SLOTS_FOR_EACH_SUM * size > slot_count(sums))
        make_slots(sums, size);
    return index;
}
