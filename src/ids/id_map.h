/* Ids by the address of what they stand for. Any thread may look up while none adds. Zero is an empty one. */
#pragma once

#include "base/hash.h"

struct id_map {
    struct hash_set set;
};

/* 0 if it has none, as NULL never has. */
u32 id_map_find(const struct id_map *map, const void *thing);
/* `thing` has no id yet, and `id` is not 0. Returns the id. */
u32 id_map_add(struct id_map *map, const void *thing, u32 id);
void id_map_free(struct id_map *map);
