/*
 * Where two snapshots of one PT buffer overlap. It compares bytes, not times, so that it also works for
 * guests' timestamps and for traces that have none.
 */
#pragma once

#include "trace/format.h"

/* False if the new snapshot does not hold the old one's last PSB, so that a gap lies between them. */
bool pt_find_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size,
                     struct overlap *overlap);
