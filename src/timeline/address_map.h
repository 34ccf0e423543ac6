/*
 * What lay at each address at each moment, in one address space. Mappings are added, the map is finished
 * once, and then any thread may look things up.
 *
 * Finishing cuts the mappings into disjoint rectangles of addresses and moments ("tiles"), a few for each. It
 * takes O(n log n) time; a lookup takes a binary search and a walk up a segment tree. A map that inherits
 * another copies only those tiles that its own mappings cut, and sees the rest through a shared view.
 */
#pragma once

#include "base/vec.h"
#include "perfdata/record.h"
#include "timeline/mapping.h"
#include "timeline/tile_view.h"

/* Zero is an empty map. */
struct address_map {
    VEC(struct mapping) mappings;
    struct address_map *parent;
    u64 parent_moment;

    struct tile_view *inherited;
    struct tile_view
        *child_view; /* what its latest heir got: `inherited`, and its first `bequeathed` tiles */
    size_t tiles_in_child_view;
    struct arena view_arena;

    VEC(struct tile) tiles;
    VEC(u64) bounds; /* the addresses between two neighbours are a leaf of the tree */
    /* Node n lists the tiles node_tiles[node_begins[n]] up to that of n + 1, in order of time. */
    u32 *node_begins, *node_tiles;
};

struct map_answer {
    struct tile *tile; /* NULL if no code is mapped there, and then `until` is when some first is */
    u64 from, until;
};

/*
 * In any order; of two with one moment, the one added later wins. A mapping replaces whatever part of others
 * it covers, unless it only restates what is there.
 */
void address_map_add(struct address_map *map, const struct mapping *mapping);

/*
 * Lets it start with what `parent` holds at a moment. The parent must be finished first, then its heirs in
 * order of their moments. It must outlive them.
 */
void address_map_inherit(struct address_map *map, struct address_map *parent, u64 moment);

void address_map_finish(struct address_map *map);
void address_map_free(struct address_map *map);

struct map_answer address_map_find(const struct address_map *map, u64 address, u64 moment);
