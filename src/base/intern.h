/* A thread-safe set in which each key has one object, made on first request. Objects never move. */
#pragma once

#include "base/hash.h"
#include "base/memory.h"

#include <pthread.h>

/* Objects whose size is a multiple of the alignment have their first bytes, that many, in one cache line. */
enum { INTERN_SHARDS = 16, INTERN_ALIGNMENT = 32 };

struct intern_set {
    size_t object_size, key_offset, key_size; /* the key, within an object, has no padding */
    struct intern_shard {
        pthread_mutex_t lock;
        struct hash_set objects;
        struct arena arena;
        u8 *next, *end; /* room for objects */
    } shards[INTERN_SHARDS];
};

void intern_init(struct intern_set *set, size_t object_size, size_t key_offset, size_t key_size);
void intern_free(struct intern_set *set);

/*
 * `complete`, if given, fills in the rest of a new object before anyone else can see it. It must not use this
 * set.
 */
void *intern(struct intern_set *set, const void *key, void (*complete)(void *object, void *context),
             void *context);
