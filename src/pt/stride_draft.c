#include "pt/stride_draft.h"

#include <string.h>

/* How far a stride has come. */
struct reach {
    const struct block *block;
    u64 lead; /* what is left of it */
    u64 pushes[STRIDE_MOST_PUSHES];
    unsigned edge_count, push_count;
    bool pops, leaves_region;
};

struct draft {
    struct pt_jump_cache *jumps;
    const struct stride_key *key;
    bool compresses_returns;
    struct reach reach;
    u64 body[STRIDE_MOST_EDGES + STRIDE_MOST_PUSHES];
};

/* Each of these returns false if the stride cannot go that way, and may then have spoilt `reach`. */

static bool add_edge(struct draft *draft, const struct edge *edge)
{
    if (draft->reach.edge_count == STRIDE_MOST_EDGES)
        return false;
    draft->body[draft->reach.edge_count++] = (uintptr_t)edge;
    return true;
}

static bool add_push(struct reach *reach)
{
    if (reach->push_count == STRIDE_MOST_PUSHES)
        return false;
    reach->pushes[reach->push_count++] = (u64)reach->block->pushed;
    return true;
}

static bool add_link(struct draft *draft, bool is_taken)
{
    const struct block *from = draft->reach.block;
    draft->reach.block = atomic_load_explicit(&from->links[is_taken], memory_order_acquire);
    return draft->reach.block &&
           (!is_taken || add_edge(draft, atomic_load_explicit(&from->taken, memory_order_relaxed)));
}

static bool add_jump(struct draft *draft, u64 ip)
{
    struct reach *reach = &draft->reach;
    const struct jump *jump = jump_cache_find(draft->jumps, reach->block, ip);
    if (!jump || !jump->to->key.region)
        return false;
    reach->leaves_region |= jump->to->key.region != reach->block->key.region;
    reach->block = jump->to;
    return add_edge(draft, jump->edge);
}

static bool add_direct_branches(struct draft *draft)
{
    while (block_needs_no_packet(draft->reach.block)) {
        const struct block *block = draft->reach.block;
        if (block->end == BLOCK_EMULATED_PTWRITE || (block->pushed && !add_push(&draft->reach)) ||
            !add_link(draft, block->end != BLOCK_RUNS_ON))
            return false;
    }
    return true;
}

static bool add_tip(struct draft *draft)
{
    struct reach *reach = &draft->reach;
    if (reach->block->end == X86_RETURN) {
        reach->pops = !reach->push_count;
        reach->push_count -= !reach->pops;
    } else if (reach->block->end == X86_INDIRECT_CALL ? !add_push(reach) : reach->block->end != X86_INDIRECT_JUMP) {
        return false;
    }
    reach->lead = 0;
    return add_jump(draft, draft->key->target);
}

/* In a short TNT the bits lie between the highest 1 and a 0, and the first is highest. */
static bool take_bit(u64 *lead)
{
    unsigned mark = 1U << (31 - __builtin_clz((u8)*lead)), first = mark >> 1;
    bool bit = *lead & first;
    *lead &= ~LEAD_RETURNS;
    *lead = first == 2 ? (*lead & LEAD_HAS_TIP) | (*lead & LEAD_TNTS) >> 8 : (*lead ^ mark) | first;
    return bit;
}

static bool add_bit(struct draft *draft)
{
    struct reach *reach = &draft->reach;
    u64 lead = reach->lead;
    bool bit = take_bit(&reach->lead);
    if (reach->block->end == X86_CONDITIONAL)
        return add_link(draft, bit);
    if (reach->block->end != X86_RETURN || !bit || !draft->compresses_returns)
        return false;
    if (lead & LEAD_RETURNS)
        return add_jump(draft, draft->key->return_ip);
    if (reach->push_count)
        return add_jump(draft, reach->pushes[--reach->push_count]);
    reach->lead = lead | LEAD_RETURNS;
    return true;
}

void stride_learn(struct pt_cache *cache, const struct stride_key *key, bool compresses_returns)
{
    struct draft draft;
    draft.jumps = &cache->jumps;
    draft.key = key;
    draft.compresses_returns = compresses_returns;
    draft.reach = (struct reach){.block = key->from, .lead = key->lead};

    /* It ends only just after a packet's branch, or at a return, so the ordinary walk can go on from there. */
    struct reach end = {0};
    unsigned direct_count = 0;
    while (add_direct_branches(&draft)) {
        direct_count = end.block ? direct_count : draft.reach.edge_count;
        if (!(draft.reach.lead & LEAD_TNTS ? add_bit(&draft) : add_tip(&draft)))
            break;
        end = draft.reach;
        if (!end.lead || end.lead & LEAD_RETURNS)
            break;
    }
    memcpy(draft.body + end.edge_count, end.pushes, sizeof end.pushes);
    /* One that goes nowhere is stored too, so that it is not tried again. */
    strides_store(&cache->strides,
                  (struct stride){.key = *key,
                                  .to = end.block,
                                  .rest = end.lead,
                                  .generation = end.leaves_region ? (u32)cache->jumps.generation : STRIDE_FOR_EVER,
                                  .push_count = end.push_count,
                                  .pops = end.pops,
                                  .direct_count = direct_count},
                  draft.body, end.edge_count);
}
