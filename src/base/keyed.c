#include "base/keyed.h"

#include "base/memory.h"
#include "base/sorted.h"

static u64 key_of(const u8 *item)
{
    u64 key;
    memcpy(&key, item, sizeof key);
    return key;
}

/* For items this small, a call to copy a variable size costs more than the copy. */
static void copy_item(u8 *to, const u8 *from, size_t item_size)
{
    for (size_t at = 0; at < item_size; at += sizeof(u64))
        memcpy(to + at, from + at, sizeof(u64));
}

const void *keyed_find(const void *items, size_t count, size_t item_size, u64 key)
{
    size_t before = count_up_to(items, count, item_size, 0, key);
    const u8 *last = before ? (const u8 *)items + (before - 1) * item_size : NULL;
    return last && key_of(last) == key ? last : NULL;
}

/*
 * Merges the sorted items from `to` up to `right` with those from `right` up to `end`. Items that are already
 * in place at either end are not moved.
 */
static void merge(u8 *to, u8 *right, const u8 *end, size_t item_size, u8 *spare)
{
    if (key_of(right - item_size) <= key_of(right))
        return;
    to += item_size * count_up_to(to, (size_t)(right - to) / item_size, item_size, 0, key_of(right));
    const u8 *left = memcpy(spare, to, (size_t)(right - to)), *left_end = left + (right - to);
    for (; left < left_end; to += item_size) {
        if (right < end && key_of(right) < key_of(left)) {
            copy_item(to, right, item_size);
            right += item_size;
        } else {
            copy_item(to, left, item_size);
            left += item_size;
        }
    }
}

static void sort(u8 *items, size_t count, size_t item_size, u8 *spare)
{
    size_t half = count / 2;
    u8 *right = items + half * item_size;
    if (half > 1)
        sort(items, half, item_size, spare);
    if (count - half > 1)
        sort(right, count - half, item_size, spare);
    merge(items, right, items + count * item_size, item_size, spare);
}

void keyed_sort(void *items, size_t count, size_t item_size)
{
    if (count < 2)
        return;
    u8 *spare = mem_alloc(count / 2, item_size);
    sort(items, count, item_size, spare);
    free(spare);
}
