#include "calls/frame_sums.h"

enum { LEAST_SLOTS = 4096, SLOTS_FOR_EACH_SUM = 8 };

/* Where the sum with this key is, or else would be. */
static u32 *slot_for(const struct frame_sums *sums, u64 key)
{
    size_t at = frame_sum_hash(key) & sums->slot_mask;
    while (sums->slots[at] >= sums->first && sums->sums.items[sums->slots[at]].key != key)
        at = (at + 1) & sums->slot_mask;
    return &sums->slots[at];
}

static void make_slots(struct frame_sums *sums, size_t sum_count)
{
    size_t count = LEAST_SLOTS;
    while (count < SLOTS_FOR_EACH_SUM * sum_count)
        count *= 2;
    free(sums->slots);
    sums->slots = mem_zalloc(count, sizeof *sums->slots);
    sums->slot_mask = count - 1;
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

u32 frame_sums_find(struct frame_sums *sums, u64 key, u64 threshold)
{
    u32 *slot = slot_for(sums, key);
    if (*slot >= sums->first)
        return *slot;
    u32 index = *slot = (u32)sums->sums.count;
    VEC_PUSH(&sums->sums, (struct frame_sum){.key = key, .threshold = threshold});
    size_t size = sums->sums.count - sums->first;
    sums->largest_tree = max_u64(sums->largest_tree, size);
    if (SLOTS_FOR_EACH_SUM * size > sums->slot_mask + 1)
        make_slots(sums, size);
    return index;
}
