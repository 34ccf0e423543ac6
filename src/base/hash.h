/*
 * A hash set of pointers to items that the caller owns, keyed with xxHash. Open addressing; nothing is ever
 * removed. Zero is an empty set. Not thread-safe.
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

void *hash_find(const struct hash_set *set, u64 hash, bool (*matches)(const void *item, const void *key),
                const void *key);
/* For items that begin with their key: `size` bytes without padding, which hash_bytes() gave `hash` for. */
void *hash_find_prefixed(const struct hash_set *set, u64 hash, const void *key, size_t size);
/* The item must not be in the set yet. */
void hash_add(struct hash_set *set, u64 hash, void *item);
/*
 * Also for items that begin with their key: the one with this item's key, or else a copy of it in the arena,
 * which is added. `is_new`, unless NULL, is told which.
 */
void *hash_intern(struct hash_set *set, struct arena *arena, const void *item, size_t item_size,
                  size_t key_size, bool *is_new) NEVER_NULL;
void hash_free(struct hash_set *set);
