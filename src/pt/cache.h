/* What one thread keeps from piece to piece, for speed alone. */
#pragma once

#include "pt/strides.h"

struct pt_cache {
    struct stride_table strides;
    struct pt_jump_cache jumps;
};

static inline struct pt_cache *pt_cache_new(void)
{
    return mem_zalloc(1, sizeof(struct pt_cache));
}

static inline void pt_cache_free(struct pt_cache *cache)
{
    strides_free(&cache->strides);
    free(cache);
}
