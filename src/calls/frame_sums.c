#include "calls/frame_sums.h"

#include <string.h>

void frame_sums_begin_piece(struct frame_sums *sums)
{
    if (sums->sums)
        memset(sums->sums, 0, (sums->end - sums->piece_start) * sizeof *sums->sums);
    if (!sums->slots || sums->end > UINT32_MAX / 4) {
        free(sums->slots);
        sums->slots = mem_zalloc_table(SUM_SLOTS, sizeof *sums->slots);
        sums->end = 1; /* so that no key is 0 */
    }
    sums->piece_start = sums->tree_start = sums->end;
}

void frame_sums_free(struct frame_sums *sums)
{
    free(sums->slots);
    free(sums->sums);
    free(sums->keys);
}

void frame_sums_grow(struct frame_sums *sums, size_t least_capacity)
{
    struct frame_sum *old = sums->sums;
    sums->capacity = 2 * least_capacity;
    sums->keys = mem_resize(sums->keys, sums->capacity, sizeof *sums->keys);
    sums->sums = mem_zalloc_table(sums->capacity, sizeof *old);
    if (old)
        memcpy(sums->sums, old, (sums->end - sums->piece_start) * sizeof *old);
    free(old);
}

u32 frame_sums_begin_tree(struct frame_sums *sums)
{
    if (frame_sums_tree_size(sums)) { /* an empty one will do again */
        frame_sums_reserve(sums, 1);
        sums->tree_start = sums->end++;
        sums->keys[sums->tree_start - sums->piece_start] = (u64)sums->tree_start << 32;
    }
    return sums->tree_start;
}
