#include "base/hash.h"

#include <string.h>
#include <xxhash.h>

/* calloc() leaves so many untouched, and a page that is read before it is written then faults twice. */
enum { MANY_SLOTS = 1 << 10 };

u64 hash_any_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

u64 hash_text(const char *text)
{
    return hash_any_bytes(text, strlen(text));
}

void *hash_find(const struct hash_set *set, u64 hash, bool (*matches)(const void *item, const void *key),
                const void *key)
{
    if (!set->count)
        return NULL;
    size_t mask = set->capacity - 1;
    for (size_t at = hash & mask; set->slots[at].item; at = (at + 1) & mask)
        if (set->slots[at].hash == hash && matches(set->slots[at].item, key))
            return set->slots[at].item;
    return NULL;
}

static void place(struct hash_set *set, struct hash_slot slot)
{
    size_t mask = set->capacity - 1, at = slot.hash & mask;
    while (set->slots[at].item)
        at = (at + 1) & mask;
    set->slots[at] = slot;
}

void hash_add(struct hash_set *set, u64 hash, void *item)
{
    if ((set->count + 1) * 4 > set->capacity * 3) {
        struct hash_set old = *set;
        set->capacity = old.capacity ? old.capacity * 2 : 8;
        set->slots = set->capacity < MANY_SLOTS ? mem_zalloc(set->capacity, sizeof *set->slots)
                                                : mem_zalloc_table(set->capacity, sizeof *set->slots);
        for (size_t at = 0; at < old.capacity; at++)
            if (old.slots[at].item)
                place(set, old.slots[at]);
        free(old.slots);
    }
    place(set, (struct hash_slot){hash, item});
    set->count++;
}

void hash_free(struct hash_set *set)
{
    free(set->slots);
    *set = (struct hash_set){0};
}
