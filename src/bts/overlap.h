/*
 * Where two snapshots of one BTS buffer overlap: the most records that end the old one and begin the new.
 * Records have no time, so within a tight loop this is a guess.
 */
#pragma once

#include "trace/format.h"

/* False, with an overlap of nothing, if they share no record. */
bool bts_find_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size,
                      struct overlap *overlap);
