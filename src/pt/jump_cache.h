/*
 * Where recent branches led, for those that a block's links cannot hold: returns, indirect branches, and
 * any that leave their region. One thread keeps it from piece to piece, for speed alone. Zero is an empty
 * one.
 */
#pragma once

#include "trace/edge.h"

enum { JUMP_CACHE_SIZE = 16384 }; /* more than the distinct returns of a busy program, with room to spare */

enum { JUMP_CACHE_REGIONS = 16 };

struct pt_jump_cache {
    u64 generation; /* rises when the code at an address may have changed, which makes all entries suspect */
    /* A ring of those that the locator has given in this generation. */
    const struct region *regions[JUMP_CACHE_REGIONS];
    size_t region_count;
    struct jump {
        const struct block *from, *to;
        const struct edge *edge;
        u64 to_ip;
        u64 generation; /* in which it was last checked */
    } jumps[JUMP_CACHE_SIZE];
};

static inline struct jump *jump_cache_slot(struct pt_jump_cache *cache, const struct block *from, u64 target)
{
    u64 mixed = ((uintptr_t)from ^ target << 20) * 0x9e3779b97f4a7c15;
    return &cache->jumps[(mixed >> 48) % JUMP_CACHE_SIZE];
}

static inline bool jump_is_known(const struct pt_jump_cache *cache, const struct jump *jump,
                                 const struct block *from, u64 target)
{
    return jump->from == from && jump->to_ip == target && jump->generation == cache->generation;
}

/* NULL unless it is known in this generation. */
static inline const struct jump *jump_cache_find(struct pt_jump_cache *cache, const struct block *from, u64 target)
{
    const struct jump *jump = jump_cache_slot(cache, from, target);
    if (!jump_is_known(cache, jump, from, target))
        jump = &cache->jumps[(jump - cache->jumps) ^ 1];
    return jump_is_known(cache, jump, from, target) ? jump : NULL;
}

static inline void jump_cache_doubt(struct pt_jump_cache *cache)
{
    cache->generation++;
    cache->region_count = 0;
}

static inline bool jump_cache_has_region(const struct pt_jump_cache *cache, const struct region *region)
{
    for (size_t i = 0; i < min_u64(cache->region_count, JUMP_CACHE_REGIONS); i++)
        if (cache->regions[i] == region)
            return true;
    return false;
}

static inline void jump_cache_add_region(struct pt_jump_cache *cache, const struct region *region)
{
    if (!jump_cache_has_region(cache, region))
        cache->regions[cache->region_count++ % JUMP_CACHE_REGIONS] = region;
}
