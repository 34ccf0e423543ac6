/*
 * A view is a treap: a search tree on the tiles' starts, kept balanced by also being a heap on their hashes.
 * An edit copies only the nodes on its path.
 */
#include "timeline/tile_view.h"

#include "base/hash.h"

struct tile_view {
    u64 start, priority;
    struct tile *tile;
    struct tile_view *below, *above;
    const void *editor_id;
};

struct halves {
    struct tile_view *below, *above;
};

static struct tile_view *editable(struct tile_view *node, struct view_editor editor)
{
    if (node->editor_id != editor.id) {
        node = arena_copy(editor.arena, node, sizeof *node);
        node->editor_id = editor.id;
    }
    return node;
}

/* Divides a view by the tiles' starts. One that begins at the address goes above. */
static struct halves split(struct tile_view *node, u64 address, struct view_editor editor)
{
    struct halves halves;
    struct tile_view **below = &halves.below, **above = &halves.above;
    while (node) {
        node = editable(node, editor);
        if (node->start < address) {
            *below = node;
            below = &node->above;
            node = node->above;
        } else {
            *above = node;
            above = &node->below;
            node = node->below;
        }
    }
    *below = *above = NULL;
    return halves;
}

static struct tile_view *join(struct tile_view *below, struct tile_view *above, struct view_editor editor)
{
    struct tile_view *root, **link = &root;
    while (below && above) {
        if (below->priority > above->priority) {
            *link = editable(below, editor);
            link = &(*link)->above;
            below = *link;
        } else {
            *link = editable(above, editor);
            link = &(*link)->below;
            above = *link;
        }
    }
    *link = below ? below : above;
    return root;
}

struct tile_view *tile_view_put(struct tile_view *view, struct tile *tile, struct view_editor editor)
{
    struct tile_view node = {.start = tile->start,
                             .priority = hash_bytes(&tile->start, sizeof tile->start),
                             .tile = tile,
                             .editor_id = editor.id};
    struct halves halves = split(view, tile->start, editor);
    struct tile_view *above = split(halves.above, tile->end, editor).above;
    return join(join(halves.below, arena_copy(editor.arena, &node, sizeof node), editor), above, editor);
}

struct tile *tile_view_find(const struct tile_view *view, u64 address)
{
    struct tile *last_begun = NULL;
    while (view) {
        bool has_begun = view->start <= address;
        last_begun = has_begun ? view->tile : last_begun;
        view = has_begun ? view->above : view->below;
    }
    return last_begun && address < last_begun->end ? last_begun : NULL;
}
