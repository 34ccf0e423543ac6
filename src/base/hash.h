/*
 * A hash set of pointers to items that the caller owns. The caller also computes each hash, with hash_bytes()
 * or hash_text(). Nothing is ever removed, and the slots are never more than three quarters full. Zero is an
 * empty set. Not thread-safe.
 */
#pragma once

#include "base/memory.h"

struct hash_set {
    struct hash_slot {
        u64 hash;
        void *item; /* NULL where the slot is free */
    } * slots;
    size_t count, capacity;
};

u64 hash_bytes(const void *bytes, size_t size);
u64 hash_text(const char *text);

/* The item with this hash that `matches` the key, or NULL. */
void *hash_find(const struct hash_set *set, u64 hash, bool (*matches)(const void *item, const void *key),
                const void *key);
/*
 * hash_find() for items whose first `size` bytes are their key. A key is compared as bytes, so it must have
 * no padding.
 */
void *hash_find_prefixed(const struct hash_set *set, u64 hash, const void *key, size_t size);
/* The item must not be in the set yet. */
void hash_add(struct hash_set *set, u64 hash, void *item);
/*
 * For the same kind of item: returns the one in the set that has this item's key, after adding a copy from
 * the arena if there is none. `*is_new`, unless that is NULL, tells whether it was added.
 */
void *hash_intern(struct hash_set *set, struct arena *arena, const void *item, size_t item_size,
                  size_t key_size, bool *is_new) NEVER_NULL;
void hash_free(struct hash_set *set);
