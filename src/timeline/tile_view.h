/*
 * The tiles of an address space at one moment, by address: what a forked child inherits. NULL is an empty
 * view. A view that is made from another shares all that it does not change, so that n forks take O(n log n)
 * time and space however they nest.
 */
#pragma once

#include "base/memory.h"
#include "timeline/mapping.h"

/*
 * `id` is any pointer that is unique to the view being made. Nodes that were made under the same id are
 * changed in place; others are copied first, so that earlier views stay as they were.
 */
struct view_editor {
    const void *id;
    struct arena *arena;
};

/* Adds the tile, and drops those that begin within it. Returns the new view. */
struct tile_view *tile_view_put(struct tile_view *view, struct tile *tile, struct view_editor editor);

/* NULL if no tile has the address. */
struct tile *tile_view_find(const struct tile_view *view, u64 address);
