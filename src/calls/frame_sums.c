#include "calls/frame_sums.h"

#include <string.h>

void frame_sums_begin_piece(struct frame_sums *sums)
{
    if (!sums->slots)
        sums->slots = mem_zalloc_table(SUM_SLOTS + SUM_TRIES, sizeof *sums->slots);
    frame_sums_reserve(sums, 1);
    memset(sums->sums, 0, sums->end * sizeof *sums->sums);
    memset(sums->slots, 0, (SUM_SLOTS + SUM_TRIES) * sizeof *sums->slots);
    sums->tree_start = 0;
    sums->end = 1;
}

void frame_sums_free(struct frame_sums *sums)
{
    free(sums->slots);
    free(sums->sums);
    free(sums->keys);
}

static void *grown(void *old, size_t count, size_t capacity, size_t size)
{
    void *items = mem_zalloc_table(capacity, size);
    if (old)
        memcpy(items, old, count * size);
    free(old);
    return items;
}

void frame_sums_grow(struct frame_sums *sums, size_t least_capacity)
{
    sums->capacity = 2 * least_capacity;
    sums->keys = grown(sums->keys, sums->end, sums->capacity, sizeof *sums->keys);
    sums->sums = grown(sums->sums, sums->end, sums->capacity, sizeof *sums->sums);
}

u32 frame_sums_begin_tree(struct frame_sums *sums)
{
    if (frame_sums_tree_size(sums)) { /* an empty one will do again */
        frame_sums_reserve(sums, 1);
        sums->tree_start = sums->end++;
        sums->keys[sums->tree_start] = 0;
    }
    return sums->tree_start;
}
