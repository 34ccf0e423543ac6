/*
 * Following the code. walk_tnt() and walk_tip() are the hot path: a conditional or direct branch is one step
 * along a link, and an indirect one a look into the thread's own cache.
 */
#include "pt/state.h"

#include "pt/errata.h"

enum { EMULATED_PTWRITE_BITS = 64, HOPS_BEFORE_LOOP_CHECK = 64 };

static void move_to(struct pt_decoder *decoder, const struct block *block)
{
    decoder->block = block;
    decoder->ip = block->key.start;
}

static const struct region *find(struct pt_decoder *decoder, u64 ip)
{
    return decoder->host->find(decoder->host, ip);
}

void walk_refresh(struct pt_decoder *decoder)
{
    decoder->scratch->epoch++;
    if (decoder->flow != FLOW_ON)
        return;
    const struct block_key *key = &decoder->block->key;
    const struct region *region = find(decoder, key->start);
    if (region != key->region)
        decoder->block = graph_block(decoder->graph, key->previous, region, key->start, decoder->bits);
}

/* ---- Single steps ---- */

static inline void push_return(struct pt_decoder *decoder, u64 address)
{
    decoder->returns[decoder->return_top++ % RETURN_STACK_SIZE] = address;
    decoder->return_depth += decoder->return_depth < RETURN_STACK_SIZE;
}

/* 0 if the stack is empty. */
static inline u64 pop_return(struct pt_decoder *decoder)
{
    if (!decoder->return_depth)
        return 0;
    decoder->return_depth--;
    return decoder->returns[--decoder->return_top % RETURN_STACK_SIZE];
}

static bool enters_switch_to(const struct edge *edge)
{
    return edge->to_symbol && edge->to_symbol->role == SYMBOL_SWITCH_TO && edge->to_entry;
}

/* Slots come in pairs, so that two hot jumps with one hash do not keep driving each other out. */
static void swap_with_neighbour(struct pt_scratch *scratch, struct jump *jump)
{
    struct jump *neighbour = &scratch->jumps[(jump - scratch->jumps) ^ 1], other = *neighbour;
    *neighbour = *jump;
    *jump = other;
}

static const struct block *jump_uncached(struct pt_decoder *decoder, const struct block *from, u64 target,
                                         struct jump *jump)
{
    const struct region *region = find(decoder, target);
    if (jump->from != from || jump->to_ip != target)
        swap_with_neighbour(decoder->scratch, jump);
    if (jump->from != from || jump->to_ip != target || jump->to->key.region != region ||
        jump->to->key.bits != from->key.bits) {
        jump->from = from;
        jump->to_ip = target;
        jump->edge = graph_branch(decoder->graph, from, region, target, 0);
        jump->to = graph_block(decoder->graph, NULL, region, target, (unsigned)from->key.bits);
    }
    output_add(decoder->output, jump->edge);
    if (!enters_switch_to(jump->edge)) {
        jump->epoch = decoder->scratch->epoch;
        return jump->to;
    }
    jump->epoch = 0;
    move_to(decoder, jump->to);
    timing_tell_host(decoder, OCCASION_SWITCH_TO);
    timing_change_owner(decoder);
    return decoder->block;
}

static inline struct jump *jump_slot(struct pt_decoder *decoder, const struct block *from, u64 target)
{
    u64 mixed = ((uintptr_t)from ^ target << 20) * 0x9e3779b97f4a7c15;
    return &decoder->scratch->jumps[(mixed >> 48) % JUMP_CACHE_SIZE];
}

/* Along a near branch. */
static ALWAYS_INLINE const struct block *jump_to(struct pt_decoder *decoder, const struct block *from,
                                                 u64 target)
{
    struct jump *jump = jump_slot(decoder, from, target);
    if (UNLIKELY(jump->from != from || jump->to_ip != target || jump->epoch != decoder->scratch->epoch))
        return jump_uncached(decoder, from, target, jump);
    output_add(decoder->output, jump->edge);
    return jump->to;
}

/* A link holds for every process and time that has the region, so none may lead out of it. */
static const struct block *follow_unlinked(struct pt_decoder *decoder, const struct block *from,
                                           bool is_taken)
{
    struct block *linked = (struct block *)from;
    const struct region *region = from->key.region;
    u64 target = is_taken ? from->target : from->next;
    bool stays = target >= region->start && target < region->end;
    const struct block *to;
    if (!is_taken) {
        to = graph_block(decoder->graph, from, stays ? region : find(decoder, target), target,
                         (unsigned)from->key.bits);
    } else {
        to = jump_to(decoder, from, target);
        const struct edge *edge = *VEC_LAST(&decoder->output->samples);
        stays = stays && to->key.region == region && !enters_switch_to(edge);
        if (stays)
            atomic_store_explicit(&linked->taken, edge, memory_order_relaxed);
    }
    if (stays)
        atomic_store_explicit(&linked->links[is_taken], to, memory_order_release);
    return to;
}

/* Along a direct or conditional branch, or past it. Written so as not to branch on `is_taken`. */
static ALWAYS_INLINE const struct block *follow(struct pt_decoder *decoder, const struct block *from,
                                                bool is_taken)
{
    const struct block *to = atomic_load_explicit(&from->links[is_taken], memory_order_acquire);
    if (UNLIKELY(!to))
        return follow_unlinked(decoder, from, is_taken);
    struct trace_output *output = decoder->output;
    VEC_RESERVE(&output->samples, 1);
    output->samples.items[output->samples.count] = atomic_load_explicit(&from->taken, memory_order_relaxed);
    output->samples.count += is_taken;
    return to;
}

static inline bool needs_no_packet(const struct block *block)
{
    enum { MASK = 1 << X86_JUMP | 1 << X86_CALL | 1 << BLOCK_RUNS_ON | 1 << BLOCK_EMULATED_PTWRITE };
    return MASK >> block->end & 1;
}

static ALWAYS_INLINE const struct block *pass(struct pt_decoder *decoder, const struct block *block)
{
    if (block->pushed) {
        push_return(decoder, (u64)block->pushed);
    } else if (UNLIKELY(block->end == BLOCK_EMULATED_PTWRITE)) {
        decoder->emulated = (struct emulated_ptwrite){.ip = block->last, .bits_left = EMULATED_PTWRITE_BITS};
    }
    return follow(decoder, block, block->end != BLOCK_RUNS_ON);
}

/* Finds a loop that needs no packet, by Brent's method. Zero is the start of a walk. */
struct loop_guard {
    u64 hops;
    const struct block *seen;
};

static inline bool is_looping(struct loop_guard *guard, const struct block *block)
{
    if (LIKELY(++guard->hops < HOPS_BEFORE_LOOP_CHECK))
        return false;
    if (guard->hops & (guard->hops - 1))
        return block == guard->seen;
    guard->seen = block;
    return false;
}

/* To the next block that needs a packet; NULL if the code loops without reaching one. */
static ALWAYS_INLINE const struct block *pass_all(struct pt_decoder *decoder, const struct block *block)
{
    for (struct loop_guard guard = {0}; needs_no_packet(block); block = pass(decoder, block)) {
        if (UNLIKELY(is_looping(&guard, block))) {
            move_to(decoder, block);
            holes_mismatch(decoder, "the code loops for ever, but the trace goes on");
            return NULL;
        }
    }
    return block;
}

/* Direct branches write no packet, so those before the one in hand keep the earlier time. */
static inline const struct block *catch_up(struct pt_decoder *decoder)
{
    decoder->has_moved = true;
    if (LIKELY(!decoder->is_stale))
        return decoder->block;
    const struct block *block = pass_all(decoder, decoder->block);
    if (!block)
        return NULL;
    if (block != decoder->block)
        move_to(decoder, block);
    if (block->end != BLOCK_NO_CODE)
        timing_begin_run(decoder);
    return decoder->block;
}

static bool lacks_code(const struct block *block)
{
    return block->end == BLOCK_NO_CODE || block->end == BLOCK_BAD_CODE;
}

static bool fail(struct pt_decoder *decoder, const struct block *block, const char *cause)
{
    move_to(decoder, block);
    if (lacks_code(block))
        holes_no_code(decoder);
    else
        holes_mismatch(decoder, cause);
    return false;
}

/* ---- Far branches ---- */

/* `key` has the source and the type. The target may be in another mode, or on another machine. */
static void transfer(struct pt_decoder *decoder, struct edge_key key, u64 target)
{
    events_flush(decoder, key.ip);
    events_apply_mode(decoder, key.ip, true);
    decoder->flow = FLOW_OFF;
    if (decoder->in_guest != decoder->next_in_guest) {
        key.type = (decoder->in_guest ? TYPE_VM_EXIT : TYPE_VM_ENTRY) | (key.type & BRANCH_END);
        output_add(decoder->output, graph_edge(decoder->graph, &key));
        decoder_change_machine(decoder);
        if (key.type & BRANCH_END)
            return;
        key = (struct edge_key){.type = key.type};
    } else if (target && is_kernel_address(key.ip) && !is_kernel_address(target)) {
        timing_tell_host(decoder, OCCASION_USER_MODE);
    }
    key.to_ip = target;
    key.to_region = target ? find(decoder, target) : NULL;
    if (decoder->is_stale)
        timing_begin_run(decoder);
    const struct edge *edge = graph_edge(decoder->graph, &key);
    output_add(decoder->output, edge);
    if (key.type & BRANCH_END)
        return;
    decoder->flow = FLOW_ON;
    move_to(decoder, graph_block(decoder->graph, NULL, key.to_region, target, decoder->bits));
    if (key.ip && !is_kernel_address(key.ip) && is_kernel_address(target) && lacks_code(decoder->block)) {
        decoder->user_resume_ip = edge->return_ip;
        decoder->user_resume_owner = decoder->host->owner;
    }
}

static struct edge_key branch_at_end(const struct block *block, u32 extra_flags)
{
    return (struct edge_key){.block = block,
                             .region = block->key.region,
                             .ip = block->last,
                             .count = block->before + block->count,
                             .type = branch_type_of(block->end) | extra_flags};
}

void walk_async(struct pt_decoder *decoder, u64 target, u32 extra_flags)
{
    const struct block *block = decoder->block;
    i64 done = block_instructions_before(block, decoder->ip);
    u32 type = decoder->async_type;
    if (extra_flags & BRANCH_END && type == TYPE_HARDWARE_INTERRUPT)
        type = BRANCH | BRANCH_ASYNC; /* whether an interrupt or the driver ended the trace is unknown */
    decoder->async_type = 0;
    decoder->has_moved = true;
    if (decoder->is_stale)
        timing_begin_run(decoder);
    struct edge_key key = {.block = block,
                           .region = block->key.region,
                           .ip = decoder->ip,
                           .count = block->before + (done < 0 ? block->count : (u64)done),
                           .type = type | extra_flags};
    transfer(decoder, key, target);
}

/* ---- TNT and TIP ---- */

static inline const struct block *take_tip(struct pt_decoder *decoder, const struct block *block, u64 target)
{
    decoder->sure_samples[decoder->tip_count++ % TIPS_IN_DOUBT] = decoder->output->samples.count;
    if (block->end == X86_RETURN) {
        pop_return(decoder);
    } else if (block->end == X86_INDIRECT_CALL) {
        push_return(decoder, (u64)block->pushed);
    } else if (block->end != X86_INDIRECT_JUMP) {
        transfer(decoder, branch_at_end(block, 0), target);
        return decoder->block;
    }
    return jump_to(decoder, block, target);
}

bool walk_tip(struct pt_decoder *decoder, u64 target)
{
    const struct block *block = catch_up(decoder);
    if (!block || !(block = pass_all(decoder, block)))
        return false;
    if (UNLIKELY(block->end == X86_CONDITIONAL || lacks_code(block)))
        return fail(decoder, block, "the trace gives an address, but the code has a conditional branch");
    move_to(decoder, take_tip(decoder, block, target));
    return true;
}

/* At a block that takes no TNT bit although some are left. NULL if the walk ends there. */
static const struct block *take_deferred_tip(struct pt_decoder *decoder, const struct block *block)
{
    u64 target;
    move_to(decoder, block);
    if (lacks_code(block))
        holes_no_code(decoder);
    else if (decoder_deferred_tip(decoder, &target))
        return take_tip(decoder, block, target);
    return NULL;
}

void walk_tnt(struct pt_decoder *decoder, u64 bits, unsigned count)
{
    const struct block *block = catch_up(decoder);
    while (count && block && (block = pass_all(decoder, block))) {
        bool bit = bits >> (count - 1) & 1;
        if (LIKELY(block->end == X86_CONDITIONAL)) {
            if (UNLIKELY(decoder->emulated.bits_left))
                emulated_add_bit(decoder, block, bit);
            block = follow(decoder, block, bit);
            count--;
        } else if (block->end != X86_RETURN || decoder->settings->no_return_compression) {
            block = take_deferred_tip(decoder, block);
        } else if (UNLIKELY(!bit)) {
            fail(decoder, block, "the trace has a branch not taken, but the code has a return");
            return;
        } else if (UNLIKELY(!decoder->return_depth)) {
            move_to(decoder, block);
            holes_empty_return_stack(decoder);
            return;
        } else {
            block = jump_to(decoder, block, pop_return(decoder));
            count--;
        }
    }
    if (block)
        move_to(decoder, block);
}

/* ---- Walking to a place ---- */

static bool lies_ahead(const struct pt_decoder *decoder, u64 ip)
{
    const struct block *block = decoder->block;
    if (ip == block->last && block->end == BLOCK_RUNS_ON)
        return false; /* it is the start of the next block */
    return ip >= decoder->ip && block_instructions_before(block, ip) >= 0;
}

/* One step of a walk that uses no packet. */
static bool step(struct pt_decoder *decoder, struct loop_guard *guard)
{
    if (!needs_no_packet(decoder->block) || is_looping(guard, decoder->block))
        return false;
    move_to(decoder, pass(decoder, decoder->block));
    return true;
}

static bool is_just_past(const struct pt_decoder *decoder, u64 ip)
{
    const struct block *block = decoder->block;
    return decoder->settings->errata & ERRATUM_LATE_FUP && ip == block->next &&
           block->end >= X86_INDIRECT_JUMP && block->end <= X86_VM_CALL;
}

/* BDM64: an indirect branch just before an abort really went to where the abort came. */
static bool mend_last_target(struct pt_decoder *decoder, u64 false_ip, u64 ip, size_t sample_count)
{
    if (decoder->next_fup != FUP_ABORT || !(decoder->settings->errata & ERRATUM_BDM64) || !sample_count)
        return false;
    const struct edge **last = &decoder->output->samples.items[sample_count - 1];
    const struct edge_key *key = &(*last)->key;
    if (key->to_ip != false_ip || !key->block || key->type & BRANCH_ASYNC || key->block->end < X86_RETURN ||
        key->block->end > X86_INDIRECT_CALL)
        return false;
    *last = graph_branch(decoder->graph, key->block, find(decoder, ip), ip, 0);
    return true;
}

bool walk_to(struct pt_decoder *decoder, u64 ip)
{
    size_t sample_count = decoder->output->samples.count, run_count = decoder->output->runs.count;
    u64 start = decoder->ip;
    for (struct loop_guard guard = {0}; !lies_ahead(decoder, ip);) {
        if (step(decoder, &guard))
            continue;
        if (is_just_past(decoder, ip))
            break;
        if (!mend_last_target(decoder, start, ip, sample_count))
            return fail(decoder, decoder->block, "the code does not lead to the address in a FUP");
        output_rewind(decoder->output, sample_count, run_count);
        holes_resume(decoder, ip);
    }
    decoder->ip = ip;
    holes_commit(decoder);
    return true;
}

bool walk_to_ptwrite(struct pt_decoder *decoder)
{
    struct loop_guard guard = {0};
    do {
        const struct block *block = decoder->block;
        while (decoder->ip < block->last) {
            struct x86_instruction instruction = block_instruction(block, decoder->ip);
            if (instruction.class == X86_PTWRITE)
                return true;
            decoder->ip += instruction.length;
        }
    } while (step(decoder, &guard));
    return fail(decoder, decoder->block, "the trace has a PTW, but the code no PTWRITE");
}

void walk_past_ptwrite(struct pt_decoder *decoder)
{
    if (decoder->ip < decoder->block->last)
        decoder->ip += block_instruction(decoder->block, decoder->ip).length;
}

/* ---- Where tracing begins and ends ---- */

void walk_from_begin(struct pt_decoder *decoder)
{
    struct edge_key key = {
        .to_region = decoder->block->key.region, .to_ip = decoder->ip, .type = BRANCH | BRANCH_BEGIN};
    output_add(decoder->output, graph_edge(decoder->graph, &key));
    holes_commit(decoder);
    decoder->has_moved = true;
    /* A function outside the address filters has returned, unseen. */
    if (decoder->left_by_call &&
        decoder->returns[(decoder->return_top - 1) % RETURN_STACK_SIZE] == decoder->ip)
        pop_return(decoder);
    decoder->left_by_call = false;
}

/* Whether tracing ends with this direct branch. */
static bool leaves_filter(struct pt_decoder *decoder, const struct block *block, u64 target)
{
    if (!block_has_branch(block) || (!needs_no_packet(block) && block->end != X86_CONDITIONAL))
        return false;
    if (target)
        return block->target == target;
    return decoder->host->is_traced && !decoder->host->is_traced(decoder->host, block->target);
}

/* Execution runs out of an address filter's range without taking a branch. */
static void run_out(struct pt_decoder *decoder, u64 ip)
{
    decoder->ip = ip;
    decoder->async_type = BRANCH;
    walk_async(decoder, 0, BRANCH_END);
}

void walk_to_end(struct pt_decoder *decoder, u64 target)
{
    struct loop_guard guard = {0};
    decoder->has_moved = true;
    while (!(target > decoder->ip && lies_ahead(decoder, target))) {
        const struct block *block = decoder->block;
        bool leaves = leaves_filter(decoder, block, target);
        if (!leaves && step(decoder, &guard))
            continue;
        if (!leaves && block->end == X86_CONDITIONAL && target == block->next)
            break;
        if (lacks_code(block) ||
            (!leaves && (needs_no_packet(block) || (target && block->end == X86_CONDITIONAL)))) {
            fail(decoder, block, "the code does not lead to where the trace ends");
            return;
        }
        decoder->left_by_call = block->end == X86_CALL || block->end == X86_INDIRECT_CALL;
        if (block->end == X86_RETURN)
            pop_return(decoder);
        else if (decoder->left_by_call)
            push_return(decoder, block->next);
        timing_begin_run(decoder);
        transfer(decoder, branch_at_end(block, BRANCH_END), leaves ? block->target : target);
        return;
    }
    run_out(decoder, target);
}
