#include "calls/call_paths.h"

#include <sched.h>

void call_paths_init(struct call_paths *paths, struct graph *graph, struct ids *ids)
{
    *paths = (struct call_paths){.graph = graph, .ids = ids};
    intern_init(&paths->group_set, sizeof(struct call_group), 0, sizeof(struct call_group_key));
}

void call_paths_free(struct call_paths *paths)
{
    VEC_FREE(&paths->paths);
    VEC_FREE(&paths->groups);
    hash_free(&paths->path_set);
    intern_free(&paths->group_set);
    arena_free(&paths->arena);
}

static struct call_path *path_below(struct call_paths *paths, struct call_path *parent,
                                    const struct function *function, struct machine *machine)
{
    struct call_path key = {.parent = parent,
                            .function = function,
                            .id = (u32)paths->paths.count + ROOT_PATH_ID + 1,
                            .depth = parent ? parent->depth + 1 : 0};
    bool is_new;
    struct call_path *path = hash_intern(&paths->path_set, &paths->arena, &key, sizeof key,
                                         offsetof(struct call_path, id), &is_new);
    if (is_new) {
        VEC_PUSH(&paths->paths, path);
        path->symbol_id = ids_add_symbol(paths->ids, function->symbol, machine);
    }
    return path;
}

const struct call_path *call_paths_of_chain(struct call_paths *paths, const struct function *const *chain,
                                            size_t count, struct machine *machine)
{
    struct call_path *path = NULL;
    while (count)
        path = path_below(paths, path, chain[--count], machine);
    return path;
}

struct call_group *call_paths_group(struct call_paths *paths, const struct call_group_key *key)
{
    return intern(&paths->group_set, key, NULL, NULL);
}

void call_paths_number(struct call_paths *paths, struct call_group *group)
{
    if (group->id)
        return;
    const struct call_group_key *key = &group->key;
    VEC_PUSH(&paths->groups, group);
    group->id = (u32)paths->groups.count;
    group->path =
        path_below(paths, key->parent ? key->parent->path : NULL,
                   graph_function_by_index(paths->graph, key->function), key->comm_thread->thread->machine);
}

void call_group_count(struct call_group *group, const struct call_totals *more)
{
    while (atomic_flag_test_and_set_explicit(&group->is_being_counted, memory_order_acquire))
        sched_yield();
    call_totals_add(&group->totals, more);
    atomic_flag_clear_explicit(&group->is_being_counted, memory_order_release);
}

/* Walks the tree depth first, counting how often each symbol is on the way down. */
static void mark_recursion(struct call_paths *paths)
{
    size_t end = paths->paths.count + ROOT_PATH_ID + 1;
    u32 *first_child = mem_zalloc(end, sizeof(u32)), *sibling = mem_zalloc(end, sizeof(u32));
    u32 *open = mem_zalloc(paths->ids->symbols.count + 1, sizeof(u32));
    VEC_EACH (path, &paths->paths) {
        u32 parent = call_path_parent_id(*path);
        sibling[(*path)->id] = first_child[parent];
        first_child[parent] = (*path)->id;
    }
    for (struct call_path *at = NULL;;) {
        u32 *next = &first_child[at ? at->id : ROOT_PATH_ID];
        if (*next) {
            at = paths->paths.items[*next - ROOT_PATH_ID - 1];
            *next = sibling[*next];
            at->is_recursive = open[at->symbol_id]++;
        } else if (at) {
            open[at->symbol_id]--;
            at = at->parent;
        } else {
            break;
        }
    }
    free(open);
    free(sibling);
    free(first_child);
}

void call_paths_finish(struct call_paths *paths)
{
    mark_recursion(paths);
    VEC_EACH (each, &paths->groups) {
        struct call_group *group = *each, *parent = group->key.parent;
        group->self = group->totals.tally;
        if (parent)
            parent->self = tally_since(parent->self, group->totals.tally);
    }
}
