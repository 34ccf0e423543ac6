#include "calls/chunk_groups.h"

#include "calls/paired_piece.h"

#include <string.h>

enum { FIRST_SLOTS = 1 << 10, MOST_KEPT_GROUPS = 10 << 10 };

static void resize_slots(struct chunk_groups *groups, size_t count)
{
    struct chunk_slot *old = groups->slots;
    size_t old_count = groups->slot_count;
    groups->slots = mem_zalloc_table(count, sizeof *old);
    groups->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].key)
            *chunk_groups_slot(groups, old[i].key) = old[i];
    free(old);
}

void chunk_groups_prepare(struct chunk_groups *groups)
{
    groups->new_groups.count = 0;
    if (!groups->slots)
        resize_slots(groups, FIRST_SLOTS);
}

static void hand_over_totals(const struct chunk_groups *groups)
{
    VEC_EACH (own, &groups->groups)
        if (own->totals.calls || own->totals.resumed_rows)
            call_group_count(own->group, &own->totals);
}

void chunk_groups_finish(struct chunk_groups *groups)
{
    if (groups->groups.count <= MOST_KEPT_GROUPS)
        return;
    hand_over_totals(groups);
    groups->groups.count = groups->with_ids = groups->used_slots = 0;
    memset(groups->slots, 0, groups->slot_count * sizeof *groups->slots);
}

void chunk_groups_free(struct chunk_groups *groups)
{
    hand_over_totals(groups);
    VEC_FREE(&groups->groups);
    VEC_FREE(&groups->new_groups);
    free(groups->slots);
}

static u32 add_slot(struct chunk_groups *groups, u64 key, u32 group)
{
    if (2 * ++groups->used_slots > groups->slot_count)
        resize_slots(groups, 2 * groups->slot_count);
    *chunk_groups_slot(groups, key) = (struct chunk_slot){key, group};
    return group;
}

u32 chunk_groups_find(struct chunk_groups *groups, struct call_group *group)
{
    u64 key = (uintptr_t)group | UINT64_C(1) << 63; /* which no child's key has */
    const struct chunk_slot *slot = chunk_groups_slot(groups, key);
    if (slot->key)
        return slot->group;
    u32 index = (u32)groups->groups.count;
    if (!group->id)
        VEC_PUSH(&groups->new_groups, index);
    VEC_PUSH(&groups->groups, (struct chunk_group){.group = group, .comm_thread = group->key.comm_thread});
    return add_slot(groups, key, index);
}

u32 chunk_groups_find_parent(struct chunk_groups *groups, struct call_group *group,
                             const struct comm_thread *comm_thread)
{
    if (group && group->key.comm_thread == comm_thread)
        return chunk_groups_find(groups, group);
    VEC_PUSH(&groups->groups, (struct chunk_group){.group = group, .comm_thread = comm_thread});
    return (u32)groups->groups.count - 1;
}

u32 chunk_groups_add_child(struct chunk_groups *groups, struct call_paths *paths, u64 key)
{
    const struct chunk_group *parent = &groups->groups.items[(key >> 32) - 1];
    struct call_group_key real = {parent->group, parent->comm_thread, packed_function_index((u32)key),
                                  packed_kind((u32)key)};
    return add_slot(groups, key, chunk_groups_find(groups, call_paths_group(paths, &real)));
}

void chunk_groups_number(const struct chunk_groups *groups, struct call_paths *paths)
{
    VEC_EACH (index, &groups->new_groups)
        call_paths_number(paths, groups->groups.items[*index].group);
}

void chunk_groups_read_ids(struct chunk_groups *groups)
{
    for (; groups->with_ids < groups->groups.count; groups->with_ids++) {
        struct chunk_group *own = &groups->groups.items[groups->with_ids];
        own->id = own->group ? own->group->id : 0;
    }
}
