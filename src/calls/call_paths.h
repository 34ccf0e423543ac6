/*
 * The tree of call paths, and within it the groups: frames that agree in thread, command, kind and function,
 * and whose parents are in one group. Any thread finds and counts groups; only the main thread numbers.
 */
#pragma once

#include "base/intern.h"
#include "calls/frame_log.h"

enum { ROOT_PATH_ID = 1 };

struct call_path {
    struct call_path *parent; /* NULL for a child of the root */
    const struct function *function;
    u32 row_id, depth;
    bool is_recursive; /* an ancestor has the same symbol; set by call_paths_finish() */
};

static inline u32 call_path_parent_id(const struct call_path *path)
{
    return path->parent ? path->parent->row_id : ROOT_PATH_ID;
}

static inline u32 call_path_symbol_id(const struct call_path *path)
{
    return path->function->symbol ? path->function->symbol->row_id : 0;
}

struct call_totals {
    u64 calls;
    u64 elapsed_ns, self_ns, off_cpu_ns, interrupt_ns, longest_ns;
    struct tally tally;
};

struct call_group_key {
    struct call_group *parent; /* or NULL */
    const struct actor *actor;
    u32 function; /* its index */
    u32 kind;
};

struct call_group {
    struct call_group_key key;
    struct call_path *path;
    _Atomic u32 row_id;
    atomic_flag is_being_counted;
    u64 first_call_ns;
    struct call_totals totals;
    struct tally self; /* set by call_paths_finish() */
};

struct call_paths {
    struct graph *graph;
    struct catalog *catalog;
    VEC(struct call_path *) paths;   /* id N is at index N - 2; a parent comes before its children */
    VEC(struct call_group *) groups; /* id N is at index N - 1; likewise */
    struct hash_set path_set;
    struct intern_set group_set;
    struct arena arena;
};

void call_paths_init(struct call_paths *paths, struct graph *graph, struct catalog *catalog);
void call_paths_free(struct call_paths *paths);

/* The id of the path of a call chain, which is innermost first. */
u32 call_paths_of_chain(struct call_paths *paths, const struct function *const *chain, size_t count,
                        struct machine *machine);

/* A new group has no id or path until it is numbered, which its parent must have been. */
struct call_group *call_paths_group(struct call_paths *paths, const struct call_group_key *key);
void call_paths_number(struct call_paths *paths, struct call_group *group, u64 first_call_ns);

void call_group_count(struct call_group *group, const struct call_totals *more);

static inline void call_totals_add(struct call_totals *sum, const struct call_totals *more)
{
    sum->calls += more->calls;
    sum->elapsed_ns += more->elapsed_ns;
    sum->self_ns += more->self_ns;
    sum->off_cpu_ns += more->off_cpu_ns;
    sum->interrupt_ns += more->interrupt_ns;
    sum->longest_ns = max_u64(sum->longest_ns, more->longest_ns);
    tally_add(&sum->tally, more->tally);
}

/* Once all frames are counted. */
void call_paths_finish(struct call_paths *paths);
