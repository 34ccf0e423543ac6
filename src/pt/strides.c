#include "pt/strides.h"

#include "trace/output.h"

#include <string.h>

enum {
    FIRST_SLOTS = 1 << 9,
    MOST_SLOTS = 1 << 18, /* 16 MB */
    MOST_BODY_WORDS = 1 << 20,
    MOST_BUNDLES = 1 << 18,
    /* A full table is emptied only after this much trace, so that filling it never costs much. */
    BYTES_BEFORE_EMPTYING = 32 << 20,
};

static struct stride *home_of(const struct stride_table *table, const struct stride_key *key)
{
    return strides_home(table->slots, table->slot_mask * sizeof(struct stride),
                        stride_hash(key->from, key->lead, key->target), key->return_ip);
}

/* The stride, or the free slot where it would be. */
static struct stride *slot_for(const struct stride_table *table, const struct stride_key *key)
{
    struct stride *slot = home_of(table, key);
    while (slot->key.from && !stride_has_key(slot, *key))
        slot = &table->slots[(size_t)(slot + 1 - table->slots) & table->slot_mask];
    return slot;
}

struct stride *strides_find(const struct stride_table *table, const struct stride_key *key)
{
    struct stride *home = home_of(table, key), *slot = slot_for(table, key), found = *slot;
    if (!found.key.from)
        return NULL;
    *slot = *home; /* there is no free slot between the two, so that one is still found */
    *home = found;
    return home;
}

static void resize(struct stride_table *table, size_t count)
{
    struct stride *old = table->slots;
    size_t old_count = old ? table->slot_mask + 1 : 0;
    table->slot_mask = count - 1;
    table->slots = mem_zalloc_table(count, sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].key.from)
            *slot_for(table, &old[i].key) = old[i];
    free(old);
}

void strides_free(struct stride_table *table)
{
    free(table->slots);
    VEC_FREE(&table->bodies);
    *table = (struct stride_table){.epoch = table->epoch + 1};
}

void strides_prepare(struct stride_table *table, u64 generation, size_t size)
{
    bool may_wrap = generation >= STRIDE_FOR_EVER / 2; /* a stride has only 32 bits of it */
    if (may_wrap || (table->is_full && table->bytes > BYTES_BEFORE_EMPTYING))
        strides_free(table);
    if (!table->slots)
        resize(table, FIRST_SLOTS);
    table->is_full |= may_wrap;
    table->bytes += size;
}

void strides_store(struct stride_table *table, struct stride stride, const u64 *body, unsigned edge_count)
{
    struct stride *slot = slot_for(table, &stride.key);
    size_t size = (edge_count + stride.push_count) * sizeof *body;
    if (slot->key.from && slot->to == stride.to && slot->rest == stride.rest &&
        bundle_size(slot->bundle) == edge_count && memcmp(table->bodies.items + slot->body, body, size) == 0) {
        slot->generation = stride.generation;
        return;
    }
    if (table->is_full)
        return;
    stride.rest_hash = stride_hash(stride.to, stride.rest, stride.key.target);
    stride.bundle = bundle_of(++table->bundle_count, (u8)edge_count);
    stride.body = (u32)table->bodies.count;
    table->count += !slot->key.from;
    *slot = stride;
    /* More is read than a body has. */
    VEC_RESERVE(&table->bodies, STRIDE_MOST_EDGES + STRIDE_EDGES_AT_ONCE);
    memcpy(table->bodies.items + table->bodies.count, body, size);
    table->bodies.count += size / sizeof *body;

    size_t slot_count = table->slot_mask + 1;
    bool is_crowded = 3 * table->count > 2 * slot_count;
    table->is_full = table->bodies.count >= MOST_BODY_WORDS || table->bundle_count == MOST_BUNDLES ||
                     (is_crowded && slot_count == MOST_SLOTS);
    if (is_crowded && !table->is_full)
        resize(table, 2 * slot_count);
}
