#include "ids/id_map.h"

/*
 * Both operations can be undone, so equal hashes mean equal addresses, and a slot needs only the id besides.
 */
static u64 hash_of(const void *thing)
{
    u64 mixed = (uintptr_t)thing * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 32;
}

static bool always_matches(const void *item, const void *key)
{
    (void)item, (void)key;
    return true;
}

u32 id_map_find(const struct id_map *map, const void *thing)
{
    return (u32)(uintptr_t)hash_find(&map->set, hash_of(thing), always_matches, NULL);
}

u32 id_map_add(struct id_map *map, const void *thing, u32 id)
{
    hash_add(&map->set, hash_of(thing), (void *)(uintptr_t)id);
    return id;
}

void id_map_free(struct id_map *map)
{
    hash_free(&map->set);
}
