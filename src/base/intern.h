/*
 * A set that all threads share, in which each key has exactly one object, made when it is first asked for.
 * Objects never move or go, so two keys are equal just if their objects have the same address.
 */
#pragma once

#include "base/hash.h"
#include "base/memory.h"

#include <pthread.h>

/*
 * The set is split by hash into shards with a lock each, so that threads seldom wait for one another. If the
 * size of an object is a multiple of INTERN_ALIGNMENT, its first INTERN_ALIGNMENT bytes lie in one cache
 * line.
 */
enum { INTERN_SHARDS = 16, INTERN_ALIGNMENT = 32 };

struct intern_set {
    size_t object_size, key_offset, key_size; /* the key lies within the object, and has no padding */
    struct intern_shard {
        pthread_mutex_t lock;
        struct hash_set objects;
        struct arena arena;
        u8 *next, *end; /* the unused room in the newest block of objects */
    } shards[INTERN_SHARDS];
};

void intern_init(struct intern_set *set, size_t object_size, size_t key_offset, size_t key_size);
void intern_free(struct intern_set *set);

/*
 * Returns the key's object. A new one is zero but for its key; `complete`, unless NULL, fills in the rest
 * before any other thread can see it. That runs under the shard's lock, so it must not use this set.
 */
void *intern(struct intern_set *set, const void *key, void (*complete)(void *object, void *context),
             void *context);
