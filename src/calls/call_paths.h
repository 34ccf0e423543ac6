/*
 * The tree of call paths, and the groups of frames. A call path is a function together with all its callers,
 * such as main > serve > read. A group is the frames that agree in thread, command, kind and function, and
 * whose parents are in one group. Millions of frames have a few thousand groups, so a row of `_calls` holds
 * little but its group, and totals are summed for each group.
 *
 * Any thread finds and counts groups. Only the main thread numbers groups and paths, in the order of the
 * frames, so ids do not depend on the number of jobs.
 */
#pragma once

#include "base/intern.h"
#include "calls/frame.h"
#include "ids/ids.h"
#include "trace/graph.h"

/* As in perf's exporter, path 0 is unknown, and path 1 stands as the parent of all outermost ones. */
enum { ROOT_PATH_ID = 1 };

struct call_path {
    struct call_path *parent; /* NULL for a child of the root */
    const struct function *function;
    u32 id, depth, symbol_id;
    bool is_recursive; /* an ancestor has the same symbol; set by call_paths_finish() */
};

static inline u32 call_path_parent_id(const struct call_path *path)
{
    return path->parent ? path->parent->id : ROOT_PATH_ID;
}

/* It is hashed as bytes, so it has no padding. */
struct call_group_key {
    struct call_group *parent; /* or NULL */
    const struct comm_thread *comm_thread;
    u32 function; /* its index */
    u32 kind;     /* enum frame_kind */
};

struct call_group {
    struct call_group_key key;
    struct call_path *path;
    _Atomic u32 id;               /* 0 until it is numbered */
    atomic_flag is_being_counted; /* a spin lock for `totals` */
    struct call_totals totals;
    struct tally self; /* that of `totals`, less the children's; set by call_paths_finish() */
};

struct call_paths {
    struct graph *graph;
    struct ids *ids;
    VEC(struct call_path *) paths;   /* id N is at index N - 2; a parent comes before its children */
    VEC(struct call_group *) groups; /* id N is at index N - 1; likewise */
    struct hash_set path_set;
    struct intern_set group_set;
    struct arena arena;
};

void call_paths_init(struct call_paths *paths, struct graph *graph, struct ids *ids);
void call_paths_free(struct call_paths *paths);

/* The path of a call chain, which is innermost first and not empty. */
const struct call_path *call_paths_of_chain(struct call_paths *paths, const struct function *const *chain,
                                            size_t count, struct machine *machine);

/* A new group has no id or path until it is numbered, which its parent must have been. */
struct call_group *call_paths_group(struct call_paths *paths, const struct call_group_key *key);
void call_paths_number(struct call_paths *paths, struct call_group *group);

/* Adds to its totals. */
void call_group_count(struct call_group *group, const struct call_totals *more);

/* Once all frames are counted. */
void call_paths_finish(struct call_paths *paths);
