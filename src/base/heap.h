/* A binary min-heap. The least entry is always items[0]. Zero is an empty heap. */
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
/* Removes the least entry. The heap must not be empty. */
void heap_pop(heap *entries);
/* heap_pop() and then heap_push(), at the cost of one. */
void heap_replace(heap *entries, struct heap_entry entry);
