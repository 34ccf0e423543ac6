#include "base/intern.h"

#include <string.h>

void intern_init(struct intern_set *set, size_t object_size, size_t key_offset, size_t key_size)
{
    *set = (struct intern_set){.object_size = object_size, .key_offset = key_offset, .key_size = key_size};
    for (size_t i = 0; i < INTERN_SHARDS; i++)
        pthread_mutex_init(&set->shards[i].lock, NULL);
}

void intern_free(struct intern_set *set)
{
    for (size_t i = 0; i < INTERN_SHARDS; i++) {
        pthread_mutex_destroy(&set->shards[i].lock);
        hash_free(&set->shards[i].objects);
        arena_free(&set->shards[i].arena);
    }
}

/* Objects come in blocks that grow with the shard, from 4 to 256, so that a small set stays small. */
static u8 *allocate(const struct intern_set *set, struct intern_shard *shard)
{
    if (shard->next == shard->end) {
        size_t size = set->object_size * min_u64(shard->objects.count + 4, 256);
        u8 *room = arena_alloc(&shard->arena, size + INTERN_ALIGNMENT);
        shard->next = room + -(uintptr_t)room % INTERN_ALIGNMENT;
        shard->end = shard->next + size;
    }
    return (shard->next += set->object_size) - set->object_size;
}

void *intern(struct intern_set *set, const void *key, void (*complete)(void *object, void *context),
             void *context)
{
    u64 hash = hash_bytes(key, set->key_size);
    /* The top bits, since the shard's own table goes by the bottom ones. */
    struct intern_shard *shard = &set->shards[(hash >> 56) % INTERN_SHARDS];
    pthread_mutex_lock(&shard->lock);
    u8 *stored_key = hash_find_prefixed(&shard->objects, hash, key, set->key_size);
    if (!stored_key) {
        stored_key = memcpy(allocate(set, shard) + set->key_offset, key, set->key_size);
        if (complete)
            complete(stored_key - set->key_offset, context);
        hash_add(&shard->objects, hash, stored_key);
    }
    pthread_mutex_unlock(&shard->lock);
    return stored_key - set->key_offset;
}
