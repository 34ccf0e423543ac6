/*
 * A hash set of pointers to items that the caller owns. The caller also computes each hash, with hash_bytes()
 * or hash_text(). Nothing is ever removed, and the slots are never more than three quarters full. Zero is an
 * empty set. Not thread-safe.
 */
#pragma once

#include "base/memory.h"

#include <string.h>

struct hash_set {
    struct hash_slot {
        u64 hash;
        void *item; /* NULL where the slot is free */
    } * slots;
    size_t count, capacity;
};

u64 hash_any_bytes(const void *bytes, size_t size);
u64 hash_text(const char *text);

/*
 * Most keys are a pointer or two that the caller has just put together. Those are hashed and compared inline,
 * since a library would have to read them back from memory, which stalls the processor.
 */
static ALWAYS_INLINE u64 hash_bytes(const void *bytes, size_t size)
{
    if (size > 3 * sizeof(u64) || size % sizeof(u64))
        return hash_any_bytes(bytes, size);
    u64 hash = 0x243f6a8885a308d3;
    for (size_t at = 0; at < size; at += sizeof(u64)) {
        u64 word;
        memcpy(&word, (const u8 *)bytes + at, sizeof word);
        __uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15;
        hash = (u64)product ^ (u64)(product >> 64);
    }
    return hash;
}

/* The item with this hash that `matches` the key, or NULL. */
void *hash_find(const struct hash_set *set, u64 hash, bool (*matches)(const void *item, const void *key),
                const void *key);
/*
 * hash_find() for items whose first `size` bytes are their key. A key is compared as bytes, so it must have
 * no padding.
 */
static ALWAYS_INLINE void *hash_find_prefixed(const struct hash_set *set, u64 hash, const void *key,
                                              size_t size)
{
    size_t mask = set->capacity - 1;
    for (size_t at = hash & mask; set->count && set->slots[at].item; at = (at + 1) & mask)
        if (set->slots[at].hash == hash && memcmp(set->slots[at].item, key, size) == 0)
            return set->slots[at].item;
    return NULL;
}

/* The item must not be in the set yet. */
void hash_add(struct hash_set *set, u64 hash, void *item);
/*
 * For the same kind of item: returns the one in the set that has this item's key, after adding a copy from
 * the arena if there is none. `*is_new`, unless that is NULL, tells whether it was added.
 */
static ALWAYS_INLINE void *hash_intern(struct hash_set *set, struct arena *arena, const void *item,
                                       size_t item_size, size_t key_size, bool *is_new)
{
    u64 hash = hash_bytes(item, key_size);
    void *kept = hash_find_prefixed(set, hash, item, key_size);
    if (is_new)
        *is_new = !kept;
    if (!kept) {
        kept = arena_copy(arena, item, item_size);
        hash_add(set, hash, kept);
    }
    return kept;
}

void hash_free(struct hash_set *set);
