/*
 * Gives each tile its region (image/types.h), which is what decoders read code from. A region is made when it
 * is first needed, because that loads its image. Equal regions are one object, even across processes.
 * Thread-safe.
 */
#pragma once

#include "timeline/address_map.h"

struct regions *regions_open(void);
void regions_close(struct regions *regions);

/* Loads the tile's image. `map` is the one that gave the tile. */
const struct region *regions_of_tile(struct regions *regions, const struct address_map *map,
                                     struct tile *tile);
