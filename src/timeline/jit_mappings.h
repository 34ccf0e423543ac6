/* Puts the loads and moves of a jitdump on the recording's clock. */
#pragma once

#include "jit/jit_image.h"
#include "perfdata/sideband.h"
#include "timeline/address_map.h"

/* `record` is the MMAP that named the dump. */
void jit_mappings_add(struct address_map *map, const struct jit_image *jit, const struct recording *recording,
                      const struct sideband *record, struct problem_log *log);
