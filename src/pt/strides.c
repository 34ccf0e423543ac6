#include "pt/strides.h"

#include <string.h>

enum {
    FIRST_SLOT_BITS = 10,
    MOST_SLOT_BITS = 19, /* 16 MB */
    MOST_BODY_WORDS = 1 << 20,
    LONGEST_BODY = STRIDE_MOST_EDGES + STRIDE_MOST_PUSHES,
    /* A full table is emptied only after this much trace, so that filling it never costs much. */
    BYTES_BEFORE_EMPTYING = 32 << 20,
};

#define FOR_EVER UINT32_MAX

/* ---- The table ---- */

static size_t slot_count(const struct stride_table *table)
{
    return (size_t)1 << (64 - table->shift);
}

static void resize(struct stride_table *table, unsigned bits)
{
    struct stride *old = table->slots;
    size_t old_count = old ? slot_count(table) : 0;
    table->shift = 64 - bits;
    table->slots = mem_zalloc_table(slot_count(table), sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].key)
            *strides_slot(table, old[i].key, old[i].target) = old[i];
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
        resize(table, FIRST_SLOT_BITS);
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
    if (draft->block->end != X86_CONDITIONAL && !(draft->block->end == X86_RETURN && bit && compresses_returns))
        return false;
    draft->ends_at_return = draft->block->end == X86_RETURN && !draft->push_count;
    if (draft->ends_at_return)
        return true;
    draft->bits_left--;
    return draft->block->end == X86_CONDITIONAL
               ? add_link(draft, bit)
               : add_jump(draft, jumps, draft->pushes[--draft->push_count], false);
}

/* It stops only where a bit has just been taken, or at a return, so the ordinary walk can go on from there. */
static void add_bits(struct draft *draft, struct pt_jump_cache *jumps, unsigned bits, bool compresses_returns)
{
    for (struct draft longer = *draft; draft->bits_left && !draft->ends_at_return &&
                                       add_bit(&longer, jumps, bits, compresses_returns);)
        *draft = longer;
}

static void store(struct stride_table *table, u64 key, u64 target, const struct draft *draft, u64 generation)
{
    struct stride *slot = strides_slot(table, key, target);
    table->count += !slot->key;
    *slot = (struct stride){.key = key,
                            .target = target,
                            .to = draft->block,
                            .generation = draft->leaves_region ? (u32)generation : FOR_EVER,
                            .body = (u32)table->bodies.count,
                            .edge_count = draft->edge_count,
                            .push_count = draft->push_count,
                            .bits_left = draft->bits_left,
                            .ends_at_return = draft->ends_at_return,
                            .pops = draft->pops};
    /* A body is always read at its longest. */
    VEC_RESERVE(&table->bodies, LONGEST_BODY);
    u64 *body = table->bodies.items + table->bodies.count;
    memcpy(body, draft->edges, sizeof draft->edges);
    memcpy(body + draft->edge_count, draft->pushes, sizeof draft->pushes);
    table->bodies.count += draft->edge_count + draft->push_count;

    bool is_crowded = 3 * table->count > slot_count(table);
    unsigned bits = 64 - table->shift;
    table->is_full = table->bodies.count >= MOST_BODY_WORDS || (is_crowded && bits == MOST_SLOT_BITS);
    if (is_crowded && !table->is_full)
        resize(table, bits + 1);
}

void strides_learn(struct stride_table *table, struct pt_jump_cache *jumps, const struct block *from,
                   unsigned lead, u64 target, bool compresses_returns)
{
    if (table->is_full)
        return;
    unsigned bits = lead & ~(unsigned)STRIDE_RETURN;
    struct draft draft = {.block = from, .bits_left = bits ? 31 - (unsigned)__builtin_clz(bits) : 0};
    if (lead & STRIDE_RETURN) {
        if (!add_jump(&draft, jumps, target, true))
            return;
        draft.bits_left--;
    }
    /* One that does nothing is stored too, so that it is not tried again. */
    if (lead == STRIDE_TIP ? !add_tip(&draft, jumps, target) : lead == NO_BITS && !add_direct_branches(&draft))
        draft = (struct draft){.block = from};
    add_bits(&draft, jumps, bits, compresses_returns);
    store(table, stride_key(from, lead), target, &draft, jumps->generation);
}
