/*
 * What lay at each address at each moment, in one address space. Mappings are added, the map is finished
 * once, and then any thread may look things up.
 *
 * Finishing divides the mappings into tiles (mapping.h) that do not overlap, a few for each. It takes O(n log
 * n) time; a lookup takes a binary search and a walk up a tree. The map of a forked child copies only those
 * of its parent's tiles that its own mappings split, and sees the rest through a shared view.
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
    u64 parent_moment; /* of the fork */

    struct tile_view *inherited; /* the parent's tiles at that moment */
    /*
     * The view that its latest child got, from which the next child's is made. It is `inherited` with the
     * map's first `tiles_in_child_view` tiles applied.
     */
    struct tile_view *child_view;
    size_t tiles_in_child_view;
    struct arena view_arena;

    VEC(struct tile) tiles; /* in order of `from` */
    VEC(u64) bounds;        /* every start and end of a mapping, sorted, each once */
    /*
     * A binary tree in an array: node n has children 2n and 2n + 1, and the leaves are the ranges between
     * neighbouring bounds. A tile is listed in the few nodes that together cover its addresses. The list of
     * node n is node_tiles[node_begins[n]] up to node_tiles[node_begins[n + 1]], in order of time.
     */
    u32 *node_begins, *node_tiles;
};

struct map_answer {
    struct tile *tile; /* NULL if no code is mapped there; `until` is then when some next is */
    u64 from, until;
};

/*
 * In any order; of two with one moment, the one added later wins. A mapping replaces others at the addresses
 * that it covers, unless it only restates what is there.
 */
void address_map_add(struct address_map *map, const struct mapping *mapping);

/*
 * Lets the map start with what `parent` holds at a moment. The parent must be finished first, then its
 * children in order of their moments. It must outlive them.
 */
void address_map_inherit(struct address_map *map, struct address_map *parent, u64 moment);

void address_map_finish(struct address_map *map);
void address_map_free(struct address_map *map);

struct map_answer address_map_find(const struct address_map *map, u64 address, u64 moment);
