/*
 * Puts a stride (strides.h) together from the links and jumps that the ordinary walk has just left behind. So
 * this decodes no code and asks no locator, and it stops short of anything unusual.
 */
#pragma once

#include "pt/cache.h"

/* Just after the ordinary walk has gone this way. */
void stride_learn(struct pt_cache *cache, const struct stride_key *key, bool compresses_returns);
