#include "pt/strides.h"

#include <string.h>

enum {
    FIRST_SLOTS = 1 << 10,
    HUGE_PAGE_OF_SLOTS = 1 << 16, /* which costs less than its small pages would */
    MOST_SLOTS = 1 << 19,         /* 16 MB */
    MOST_BODY_WORDS = 1 << 20,
    LONGEST_BODY = STRIDE_MOST_EDGES + STRIDE_MOST_PUSHES,
    /* A full table is emptied only after this much trace, so that filling it never costs much. */
    BYTES_BEFORE_EMPTYING = 32 << 20,
};

#define FOR_EVER UINT32_MAX

/* ---- The table ---- */

static struct stride *home_of(const struct stride_table *table, u64 key, u64 target)
{
    return strides_home(table->slots, table->slot_mask * sizeof(struct stride),
                        strides_hash(key, stride_key_lead(key), target));
}

/* The stride, or the free slot where it would be. */
static struct stride *slot_for(const struct stride_table *table, u64 key, u64 target)
{
    struct stride *slot = home_of(table, key, target);
    while (slot->key && (slot->key != key || slot->target != target))
        slot = &table->slots[(size_t)(slot + 1 - table->slots) & table->slot_mask];
    return slot;
}

struct stride *strides_find(const struct stride_table *table, u64 key, u64 target)
{
    struct stride *home = home_of(table, key, target), *slot = slot_for(table, key, target), found = *slot;
    if (!found.key)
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
        if (old[i].key)
            *slot_for(table, old[i].key, old[i].target) = old[i];
    free(old);
}

void strides_free(struct stride_table *table)
{
    free(table->slots);
    VEC_FREE(&table->bodies);
    *table = (struct stride_table){0};
}

void strides_prepare(struct stride_table *table, const struct pt_jump_cache *jumps, size_t size)
{
    bool may_wrap = jumps->generation >= FOR_EVER / 2; /* a stride has only 32 bits of it */
    if (may_wrap || (table->is_full && table->bytes > BYTES_BEFORE_EMPTYING))
        strides_free(table);
    if (!table->slots)
        resize(table, FIRST_SLOTS);
    table->is_full |= may_wrap;
    table->bytes += size;
}

/* ---- Putting a stride together ---- */

struct draft {
    const struct block *block;
    u64 edges[STRIDE_MOST_EDGES], pushes[STRIDE_MOST_PUSHES];
    unsigned edge_count, push_count, bits_left;
    bool pops, ends_at_return, leaves_region;
};

/* Each of these returns false if the stride cannot go that way, and may then have spoilt the draft. */

static bool add_edge(struct draft *draft, const struct edge *edge)
{
    if (draft->edge_count == STRIDE_MOST_EDGES)
        return false;
    draft->edges[draft->edge_count++] = (uintptr_t)edge;
    return true;
}

static bool add_push(struct draft *draft)
{
    if (draft->push_count == STRIDE_MOST_PUSHES)
        return false;
    draft->pushes[draft->push_count++] = (u64)draft->block->pushed;
    return true;
}

static bool add_link(struct draft *draft, bool is_taken)
{
    const struct block *from = draft->block;
    draft->block = atomic_load_explicit(&from->links[is_taken], memory_order_acquire);
    return draft->block &&
           (!is_taken || add_edge(draft, atomic_load_explicit(&from->taken, memory_order_relaxed)));
}

static bool add_direct_branches(struct draft *draft)
{
    while (block_needs_no_packet(draft->block)) {
        const struct block *block = draft->block;
        if (block->end == BLOCK_EMULATED_PTWRITE || (block->pushed && !add_push(draft)) ||
            !add_link(draft, block->end != BLOCK_RUNS_ON))
            return false;
    }
    return true;
}

/* Only the jump to the stride's target may leave its region, since only that one is checked again. */
static bool add_jump(struct draft *draft, struct pt_jump_cache *jumps, u64 ip, bool is_target)
{
    const struct jump *jump = jump_cache_slot(jumps, draft->block, ip);
    if (!jump_is_known(jumps, jump, draft->block, ip))
        return false;
    bool leaves_region = jump->to->key.region != draft->block->key.region;
    draft->leaves_region |= leaves_region;
    draft->block = jump->to;
    return (is_target || !leaves_region) && add_edge(draft, jump->edge);
}

static bool add_tip(struct draft *draft, struct pt_jump_cache *jumps, u64 target)
{
    if (!add_direct_branches(draft))
        return false;
    if (draft->block->end == X86_RETURN) {
        draft->pops = !draft->push_count;
        draft->push_count -= !draft->pops;
    } else if (draft->block->end == X86_INDIRECT_CALL ? !add_push(draft)
                                                      : draft->block->end != X86_INDIRECT_JUMP) {
        return false;
    }
    return add_jump(draft, jumps, target, true);
}

static bool add_bit(struct draft *draft, struct pt_jump_cache *jumps, unsigned bits, bool compresses_returns)
{
    bool bit = bits >> (draft->bits_left - 1) & 1;
    if (!add_direct_branches(draft))
        return false;
    if (draft->block->end != X86_CONDITIONAL &&
        !(draft->block->end == X86_RETURN && bit && compresses_returns))
        return false;
    draft->ends_at_return = draft->block->end == X86_RETURN && !draft->push_count;
    if (draft->ends_at_return)
        return true;
    draft->bits_left--;
    return draft->block->end == X86_CONDITIONAL
               ? add_link(draft, bit)
               : add_jump(draft, jumps, draft->pushes[--draft->push_count], false);
}

/* It stops only where a bit has just been taken, or at a return, so the ordinary walk can go on from there.
 */
static void add_bits(struct draft *draft, struct pt_jump_cache *jumps, unsigned bits, bool compresses_returns)
{
    for (struct draft longer = *draft;
         draft->bits_left && !draft->ends_at_return && add_bit(&longer, jumps, bits, compresses_returns);)
        *draft = longer;
}

/* Makes room for the hints of a new stride, and names it in those of earlier ones. */
static void add_hints(struct stride_table *table, u32 hash)
{
    u32 *newest = table->newest_bodies;
    if (newest[STRIDE_FAR - 1]) {
        table->bodies.items[newest[STRIDE_NEAR - 1] - 1] |= hash;
        table->bodies.items[newest[STRIDE_FAR - 1] - 1] |= (u64)hash << 32;
    }
    VEC_PUSH(&table->bodies, 0);
    memmove(newest + 1, newest, (STRIDE_FAR - 1) * sizeof *newest);
    newest[0] = (u32)table->bodies.count;
}

static void store(struct stride_table *table, u64 key, u64 target, const struct draft *draft, u64 generation)
{
    unsigned mark = 1U << draft->bits_left,
             rest = draft->bits_left ? (stride_key_lead(key) & (mark - 1)) | mark : 0;
    struct stride *slot = slot_for(table, key, target);
    table->count += !slot->key;
    add_hints(table, (u32)strides_hash(key, stride_key_lead(key), target));
    *slot =
        (struct stride){.key = key,
                        .target = target,
                        .next = stride_key(draft->block, rest | (draft->ends_at_return ? STRIDE_RETURN : 0)),
                        .generation = draft->leaves_region ? (u32)generation : FOR_EVER,
                        .body = (u32)table->bodies.count,
                        .edge_count = draft->edge_count,
                        .push_count = draft->push_count,
                        .pops = draft->pops};
    /* A body is always read at its longest. */
    VEC_RESERVE(&table->bodies, LONGEST_BODY);
    u64 *body = table->bodies.items + table->bodies.count;
    memcpy(body, draft->edges, sizeof draft->edges);
    memcpy(body + draft->edge_count, draft->pushes, sizeof draft->pushes);
    table->bodies.count += draft->edge_count + draft->push_count;

    size_t slot_count = table->slot_mask + 1;
    bool is_crowded = 3 * table->count > slot_count;
    table->is_full = table->bodies.count >= MOST_BODY_WORDS || (is_crowded && slot_count == MOST_SLOTS);
    if (is_crowded && !table->is_full)
        resize(table, (slot_count < HUGE_PAGE_OF_SLOTS ? 8 : 2) * slot_count);
}

void strides_learn(struct stride_table *table, struct pt_jump_cache *jumps, u64 key, u64 target,
                   bool compresses_returns)
{
    if (table->is_full)
        return;
    const struct block *from = stride_key_block(key);
    unsigned lead = stride_key_lead(key), bits = lead & ~(unsigned)STRIDE_RETURN;
    struct draft draft = {.block = from, .bits_left = bits ? 31 - (unsigned)__builtin_clz(bits) : 0};
    if (lead & STRIDE_RETURN) {
        if (!add_jump(&draft, jumps, target, true))
            return;
        draft.bits_left--;
    }
    bool is_possible = lead == STRIDE_TIP ? add_tip(&draft, jumps, target)
                                          : lead != NO_BITS || (add_direct_branches(&draft) &&
                                                                !block_lacks_code(draft.block));
    if (!is_possible)
        draft = (struct draft){0}; /* it is stored all the same, so that it is not tried again */
    add_bits(&draft, jumps, bits, compresses_returns);
    store(table, key, target, &draft, jumps->generation);
}
