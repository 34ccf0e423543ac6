/*
 * Where recent branches led, for those that a block's links cannot hold: returns, indirect branches, and
 * any that leave their region. One thread keeps it from piece to piece, for speed alone. Zero is an empty
 * one.
 */
#pragma once

#include "trace/edge.h"

enum { JUMP_CACHE_SIZE = 16384 }; /* more than the distinct returns of a busy program, with room to spare */

struct pt_jump_cache {
    u64 generation; /* rises when the code at an address may have changed, which makes all entries suspect */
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
