/*
 * Sorting and searching arrays of structs that begin with a u64 key, and whose size is a multiple of 8. No
 * comparing function is called, and items with one key keep their order, which qsort() does not promise.
 */
#pragma once

#include "base/types.h"

/* A merge sort. It is close to linear on a recording's records, which come in long sorted runs. */
void keyed_sort(void *items, size_t count, size_t item_size);

/* In a sorted array, the last item with this key; NULL if there is none. */
const void *keyed_find(const void *items, size_t count, size_t item_size, u64 key);

#define KEYED_SORT(vec) keyed_sort((vec)->items, (vec)->count, sizeof *(vec)->items)
#define KEYED_FIND(vec, key) keyed_find((vec)->items, (vec)->count, sizeof *(vec)->items, key)
