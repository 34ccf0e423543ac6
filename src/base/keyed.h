/* Arrays of items that begin with a u64 key, and whose size is a multiple of 8. */
#pragma once

#include "base/types.h"

/* Stable, and close to linear on the long sorted runs that ring buffers give. */
void keyed_sort(void *items, size_t count, size_t item_size);

/* In a sorted array, the last item with this key; NULL if there is none. */
const void *keyed_find(const void *items, size_t count, size_t item_size, u64 key);

#define KEYED_SORT(vec) keyed_sort((vec)->items, (vec)->count, sizeof *(vec)->items)
#define KEYED_FIND(vec, key) keyed_find((vec)->items, (vec)->count, sizeof *(vec)->items, key)
