/*
 * The groups of one chunk of frames (call_rows.h). A chunk has few, so it finds and sums them in a small
 * table of its own, which needs no lock. The next chunk has mostly the same, so a small table is kept for it.
 */
#pragma once

#include "calls/call_paths.h"

struct chunk_group {
    struct call_group *group;
    const struct comm_thread *comm_thread; /* of its children here */
    u32 id;
    struct call_totals totals;
};

struct chunk_slot {
    u64 key; /* 0 if it is free */
    u32 group;
};

/* Zero is a new one. It keeps its memory from one use to the next. */
struct chunk_groups {
    VEC(struct chunk_group) groups;
    VEC(u32) new_groups; /* those of them that had no id, in order of first use */
    struct chunk_slot *slots;
    size_t slot_count, used_slots;
    size_t with_ids; /* how many of `groups` have had theirs copied in */
};

/* Before each chunk. */
void chunk_groups_prepare(struct chunk_groups *groups);
/* Only after this do the real groups have all the totals. */
void chunk_groups_free(struct chunk_groups *groups);

/* The functions that find a group give its index in `groups`. */

u32 chunk_groups_find(struct chunk_groups *groups, struct call_group *group);
/* The same as a parent of frames of `comm_thread`, which after an exec need not be its own. It may be NULL.
 */
u32 chunk_groups_find_parent(struct chunk_groups *groups, struct call_group *group,
                             const struct comm_thread *comm_thread);

static inline u64 chunk_child_key(u32 parent, u32 function_and_kind)
{
    return (u64)(parent + 1) << 32 | function_and_kind;
}

static inline struct chunk_slot *chunk_groups_slot(const struct chunk_groups *groups, u64 key)
{
    size_t mask = groups->slot_count - 1, at = key * 0x9e3779b97f4a7c15 >> 36 & mask;
    while (groups->slots[at].key != key && groups->slots[at].key)
        at = (at + 1) & mask;
    return &groups->slots[at];
}

/* For a child's key whose slot is free. */
u32 chunk_groups_add_child(struct chunk_groups *groups, struct call_paths *paths, u64 key);

/* On the main thread, and for chunks in order. */
void chunk_groups_number(const struct chunk_groups *groups, struct call_paths *paths);
/* After that: copies in the ids. */
void chunk_groups_read_ids(struct chunk_groups *groups);
/* After the chunk's last frame. */
void chunk_groups_finish(struct chunk_groups *groups);
