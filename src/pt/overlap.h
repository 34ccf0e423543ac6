/* Where two snapshots of one ring buffer overlap. */
#pragma once

#include "base/types.h"

/* The old snapshot up to `old_end`, then the new one from `new_start`, make an unbroken trace. */
struct pt_overlap {
    size_t old_end, new_start;
};

/* False if the new snapshot does not hold the old one's last PSB, so that a gap lies between them. */
bool pt_find_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size,
                     struct pt_overlap *overlap);
