/* Binary search in arrays of structs that are sorted by one u64 member. */
#pragma once

#include "base/types.h"

#include <string.h>

/* How many items have `member` at or below `value`. The last such item is at that number less one. */
#define COUNT_UP_TO(items, count, member, value) \
    count_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), member), value)

static inline size_t count_up_to(const void *items, size_t count, size_t item_size, size_t key_offset,
                                 u64 value)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        u64 key;
        memcpy(&key, (const u8 *)items + middle * item_size + key_offset, sizeof key);
        if (key <= value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
