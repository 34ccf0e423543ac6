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
