/*
 * Which functions --function means. Matching a name is slow, so each thread remembers the answers in one of
 * these. Zero is a new one.
 */
#pragma once

#include "plan/setup.h"

struct named_functions {
    VEC(u8) answers; /* by a function's index */
};

bool named_functions_has(struct named_functions *named, const struct setup *setup, u32 function_index);

static inline void named_functions_free(struct named_functions *named)
{
    VEC_FREE(&named->answers);
}
