/*
 * An ordered set of the numbers below a bound, which finds a number's nearest member quickly. It is a bitmap,
 * under further levels of bitmaps that each have a bit for every non-empty word of the level below.
 */
#pragma once

#include "base/types.h"

#define INDEX_NONE UINT32_MAX

struct index_set {
    u64 *words;       /* of all levels, the finest first */
    size_t begins[8]; /* where each level begins in `words`, and where the last ends */
    unsigned levels;
};

/* It starts empty. Every index passed later must be below `bound`. */
void index_set_open(struct index_set *set, u32 bound);
void index_set_close(struct index_set *set);

void index_set_add(struct index_set *set, u32 index);
void index_set_remove(struct index_set *set, u32 index);

/* The nearest member, which may be `index` itself; INDEX_NONE if there is none on that side. */
u32 index_set_at_or_below(const struct index_set *set, u32 index);
u32 index_set_at_or_above(const struct index_set *set, u32 index);
