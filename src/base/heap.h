/* A binary min-heap. Zero is an empty one; the least entry is items[0]. */
#pragma once

#include "base/vec.h"

struct heap_entry {
    u64 key, tie; /* compared in this order */
    void *item;
};

typedef VEC(struct heap_entry) heap;

static inline bool heap_entry_less(struct heap_entry a, struct heap_entry b)
{
    return a.key < b.key || (a.key == b.key && a.tie < b.tie);
}

void heap_push(heap *entries, struct heap_entry entry);
void heap_pop(heap *entries);
/* Puts `entry` in place of the least. */
void heap_replace(heap *entries, struct heap_entry entry);
