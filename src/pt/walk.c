#include "pt/walk.h"

#include "pt/emulated.h"
#include "pt/errata.h"
#include "pt/events.h"
#include "pt/holes.h"
#include "pt/runs.h"
#include "pt/status_packets.h"

static void move_to(struct pt_decoder *decoder, const struct block *block)
{
    decoder->place.block = block;
    decoder->place.ip = block->key.start;
}

/* ---- Single branches ---- */

/* Slots come in pairs, so that two hot jumps with one hash do not keep driving each other out. */
static void swap_with_neighbour(struct pt_jump_cache *cache, struct jump *jump)
{
    struct jump *neighbour = &cache->jumps[(jump - cache->jumps) ^ 1], other = *neighbour;
    *neighbour = *jump;
    *jump = other;
}

static const struct block *jump_uncached(struct pt_decoder *decoder, const struct block *from, u64 target,
                                         struct jump *jump)
{
    const struct region *region = region_at(decoder, target);
    if (jump->from != from || jump->to_ip != target)
        swap_with_neighbour(&decoder->cache->jumps, jump);
    if (jump->from != from || jump->to_ip != target || jump->to->key.region != region ||
        jump->to->key.bits != from->key.bits) {
        jump->from = from;
        jump->to_ip = target;
        jump->edge = graph_branch(decoder->graph, from, region, target, 0);
        jump->to = graph_block(decoder->graph, NULL, region, target, from->key.bits);
    }
    output_add(decoder->output, jump->edge);
    if (!edge_enters_switch_to(jump->edge)) {
        jump->generation = decoder->cache->jumps.generation;
        return jump->to;
    }
    /* The thread changes here, so this jump must come this way every time. */
    jump->generation = 0;
    move_to(decoder, jump->to);
    runs_tell_locator(decoder, OCCASION_SWITCH_TO);
    runs_change_owner(decoder);
    return decoder->place.block;
}

/* Along a near branch, by the jump cache. Adds its sample, and returns the block that it leads to. */
static ALWAYS_INLINE const struct block *jump_to(struct pt_decoder *decoder, const struct block *from,
                                                 u64 target)
{
    struct jump *jump = jump_cache_slot(&decoder->cache->jumps, from, target);
    if (UNLIKELY(!jump_is_known(&decoder->cache->jumps, jump, from, target)))
        return jump_uncached(decoder, from, target, jump);
    output_add(decoder->output, jump->edge);
    return jump->to;
}

/*
 * Sets the link if it can. A link holds for every process and time that has the region, so none may leave it.
 */
static const struct block *follow_unlinked(struct pt_decoder *decoder, const struct block *from,
                                           bool is_taken)
{
    struct block *linked = (struct block *)from;
    const struct region *region = from->key.region;
    u64 target = is_taken ? from->target : from->next;
    bool stays = target >= region->start && target < region->end;
    const struct block *to;
    if (!is_taken && from->place + 1 >= LONGEST_CHAIN) {
        VEC_PUSH(&decoder->output->cuts, (struct stretch_cut){from, decoder->output->samples.count});
        return graph_block(decoder->graph, NULL, stays ? region : region_at(decoder, target), target,
                           from->key.bits);
    }
    if (!is_taken) {
        to = graph_block(decoder->graph, from, stays ? region : region_at(decoder, target), target,
                         from->key.bits);
    } else {
        to = jump_to(decoder, from, target);
        const struct edge *edge = *VEC_LAST(&decoder->output->samples);
        stays = stays && to->key.region == region && !edge_enters_switch_to(edge);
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

/* Through a block that needs no packet. */
static ALWAYS_INLINE const struct block *pass(struct pt_decoder *decoder, const struct block *block)
{
    if (block->pushed) {
        return_stack_push(&decoder->returns, (u64)block->pushed);
    } else if (UNLIKELY(block->end == BLOCK_EMULATED_PTWRITE)) {
        emulated_begin(decoder, block);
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
    enum { HOPS_BEFORE_LOOP_CHECK = 64 }; /* real code seldom has so many direct branches in a row */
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
    for (struct loop_guard guard = {0}; block_needs_no_packet(block); block = pass(decoder, block)) {
        if (UNLIKELY(is_looping(&guard, block))) {
            move_to(decoder, block);
            holes_mismatch(decoder, "the code loops for ever, but the trace goes on");
            return NULL;
        }
    }
    return block;
}

/*
 * Begins a new run if one is due. The new time is that of the packet in hand, so the direct branches before
 * its own branch keep the earlier one. Returns the present block, or NULL after a hole.
 */
static inline const struct block *catch_up(struct pt_decoder *decoder)
{
    decoder->place.has_moved = true;
    if (LIKELY(!decoder->runs.is_stale))
        return decoder->place.block;
    const struct block *block = pass_all(decoder, decoder->place.block);
    if (!block)
        return NULL;
    if (block != decoder->place.block)
        move_to(decoder, block);
    if (block->end != BLOCK_NO_CODE)
        runs_begin(decoder);
    return decoder->place.block;
}

static bool fail(struct pt_decoder *decoder, const struct block *block, const char *cause)
{
    move_to(decoder, block);
    if (block_lacks_code(block))
        holes_no_code(decoder);
    else
        holes_mismatch(decoder, cause);
    return false;
}

/* ---- Far branches ---- */

/*
 * `key` has the source and the type. The target may be in another mode, or on another machine. A branch
 * between host and guest becomes two samples, one for each machine: the first has no target, the second no
 * source.
 */
static void transfer(struct pt_decoder *decoder, struct edge_key key, u64 target)
{
    decoder->locator->system_calls +=
        key.block && !(key.type & BRANCH_ASYNC) && block_ends_with_system_call(key.block);
    events_flush(decoder, key.ip);
    events_apply_mode(decoder, key.ip, true);
    decoder->place.tracing = TRACING_OFF; /* there is no present block until the target is found */
    if (decoder->machine.in_guest != decoder->machine.next_in_guest) {
        key.type = (decoder->machine.in_guest ? TYPE_VM_EXIT : TYPE_VM_ENTRY) | (key.type & BRANCH_END);
        output_add(decoder->output, graph_edge(decoder->graph, &key));
        runs_change_machine(decoder);
        if (key.type & BRANCH_END)
            return;
        key = (struct edge_key){.type = key.type};
    } else if (target && is_kernel_address(key.ip) && !is_kernel_address(target)) {
        runs_tell_locator(decoder, OCCASION_USER_MODE);
    }
    key.to_ip = target;
    key.to_region = target ? region_at(decoder, target) : NULL;
    if (decoder->runs.is_stale)
        runs_begin(decoder);
    output_add(decoder->output, graph_edge(decoder->graph, &key));
    if (key.type & BRANCH_END)
        return;
    decoder->place.tracing = TRACING_FOLLOWED;
    move_to(decoder, graph_block(decoder->graph, NULL, key.to_region, target, decoder->modes.bits));
    /* The program's code has led just to where it left, so a mismatch in the kernel casts no doubt on it. */
    if (key.type & (BRANCH_SYSTEM | BRANCH_INTERRUPT) && !is_kernel_address(key.ip) &&
        is_kernel_address(target))
        holes_commit(decoder);
}

static struct edge_key branch_at_end(const struct block *block, u32 extra_flags)
{
    return (struct edge_key){.block = block,
                             .region = block->key.region,
                             .ip = block->last,
                             .count = block->before + block->count,
                             .type = branch_type_of(block->end) | extra_flags};
}

/*
 * Whether `ip` is just past a probed instruction's copy in "[uprobes]". There is no code for that page, but
 * only one instruction runs there, and the trace shows that it was no branch.
 */
static bool has_stepped(const struct block *block, u64 ip)
{
    return block->end == BLOCK_NO_CODE && ip - block->key.start <= X86_LONGEST_INSTRUCTION &&
           region_is_probe_page(block->key.region);
}

void walk_async(struct pt_decoder *decoder, u64 target, u32 extra_flags)
{
    const struct block *block = decoder->place.block;
    i64 done = block_instructions_before(block, decoder->place.ip);
    u32 type = decoder->fup.async_type;
    if (extra_flags & BRANCH_END && type == TYPE_HARDWARE_INTERRUPT)
        type = BRANCH | BRANCH_ASYNC; /* whether an interrupt or the driver ended the trace is unknown */
    decoder->fup.async_type = 0;
    decoder->place.has_moved = true;
    if (decoder->runs.is_stale)
        runs_begin(decoder);
    struct edge_key key = {.block = block,
                           .region = block->key.region,
                           .ip = decoder->place.ip,
                           .count = block->before + (done < 0 ? block->count : (u64)done),
                           .type = type | extra_flags};
    if (UNLIKELY(done < 0) && has_stepped(block, key.ip))
        key = (struct edge_key){.region = key.region, .ip = key.ip, .count = 1, .type = key.type};
    transfer(decoder, key, target);
}

/* ---- TNT and TIP ---- */

static inline const struct block *take_tip(struct pt_decoder *decoder, const struct block *block, u64 target)
{
    recovery_note_tip(&decoder->recovery, decoder->output->samples.count);
    if (block->end == X86_RETURN) {
        return_stack_pop(&decoder->returns);
    } else if (block->end == X86_INDIRECT_CALL) {
        return_stack_push(&decoder->returns, (u64)block->pushed);
    } else if (block->end != X86_INDIRECT_JUMP) {
        transfer(decoder, branch_at_end(block, 0), target);
        return decoder->place.block;
    }
    return jump_to(decoder, block, target);
}

bool walk_tip(struct pt_decoder *decoder, u64 target)
{
    const struct block *block = catch_up(decoder);
    if (!block || !(block = pass_all(decoder, block)))
        return false;
    if (UNLIKELY(block->end == X86_CONDITIONAL || block_lacks_code(block)))
        return fail(decoder, block, "the trace gives an address, but the code has a conditional branch");
    move_to(decoder, take_tip(decoder, block, target));
    return true;
}

/* At a block that takes no TNT bit although some are left. NULL if the walk ends there. */
static const struct block *take_deferred_tip(struct pt_decoder *decoder, const struct block *block)
{
    u64 target;
    move_to(decoder, block);
    if (block_lacks_code(block))
        holes_no_code(decoder);
    else if (status_read_deferred_tip(decoder, &target))
        return take_tip(decoder, block, target);
    return NULL;
}

/* Along a compressed return whose address is not on the return stack. NULL if the walk ends there. */
static const struct block *return_without_address(struct pt_decoder *decoder, const struct block *block)
{
    u64 target = 0;
    move_to(decoder, block);
    if (decoder->recovery.last_hole.kind && !is_kernel_address(block->last)) {
        output_mend_cuts(decoder->output, decoder->graph);
        target = own_calls_return(&decoder->own_calls, decoder->output, decoder->locator, block);
    }
    if (target)
        return jump_to(decoder, block, target);
    holes_empty_return_stack(decoder);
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
        } else if (UNLIKELY(!decoder->returns.depth)) {
            block = return_without_address(decoder, block);
            count--;
        } else {
            block = jump_to(decoder, block, return_stack_pop(&decoder->returns));
            count--;
        }
    }
    if (block)
        move_to(decoder, block);
}

/* ---- Walking to a place ---- */

/* Whether execution comes to `ip` within the present block. */
static bool lies_ahead(const struct pt_decoder *decoder, u64 ip)
{
    const struct block *block = decoder->place.block;
    if (ip == block->last && block->end == BLOCK_RUNS_ON)
        return false; /* it is the start of the next block */
    return ip >= decoder->place.ip && block_instructions_before(block, ip) >= 0;
}

/* Moves on by one block, unless that would take a packet. */
static bool advance(struct pt_decoder *decoder, struct loop_guard *guard)
{
    if (!block_needs_no_packet(decoder->place.block) || is_looping(guard, decoder->place.block))
        return false;
    move_to(decoder, pass(decoder, decoder->place.block));
    return true;
}

/* ERRATUM_LATE_FUP: the address is that after the branch, although the branch has not been taken. */
static bool is_just_past(const struct pt_decoder *decoder, u64 ip)
{
    const struct block *block = decoder->place.block;
    return decoder->settings->errata & ERRATUM_LATE_FUP && ip == block->next &&
           block->end >= X86_INDIRECT_JUMP && block->end <= X86_VM_CALL;
}

/* BDM64: an indirect branch just before an abort really went to where the abort came. */
static bool mend_last_target(struct pt_decoder *decoder, u64 false_ip, u64 ip, size_t sample_count)
{
    if (decoder->fup.next != FUP_ABORT || !(decoder->settings->errata & ERRATUM_BDM64) || !sample_count)
        return false;
    const struct edge **last = &decoder->output->samples.items[sample_count - 1];
    const struct edge_key *key = &(*last)->key;
    if (key->to_ip != false_ip || !key->block || key->type & BRANCH_ASYNC || key->block->end < X86_RETURN ||
        key->block->end > X86_INDIRECT_CALL)
        return false;
    *last = graph_branch(decoder->graph, key->block, region_at(decoder, ip), ip, 0);
    return true;
}

bool walk_to(struct pt_decoder *decoder, u64 ip)
{
    size_t sample_count = decoder->output->samples.count, run_count = decoder->output->runs.count;
    u64 start = decoder->place.ip;
    for (struct loop_guard guard = {0}; !lies_ahead(decoder, ip);) {
        if (advance(decoder, &guard))
            continue;
        if (is_just_past(decoder, ip) || has_stepped(decoder->place.block, ip))
            break;
        if (!mend_last_target(decoder, start, ip, sample_count))
            return fail(decoder, decoder->place.block, "the code does not lead to the address in a FUP");
        output_rewind(decoder->output, sample_count, run_count);
        holes_resume(decoder, ip);
    }
    decoder->place.ip = ip;
    holes_commit(decoder);
    return true;
}

bool walk_to_ptwrite(struct pt_decoder *decoder)
{
    struct loop_guard guard = {0};
    do {
        const struct block *block = decoder->place.block;
        while (decoder->place.ip < block->last) {
            struct x86_instruction instruction = block_instruction(block, decoder->place.ip);
            if (instruction.class == X86_PTWRITE)
                return true;
            decoder->place.ip += instruction.length;
        }
    } while (advance(decoder, &guard));
    return fail(decoder, decoder->place.block, "the trace has a PTW, but the code no PTWRITE");
}

void walk_past_ptwrite(struct pt_decoder *decoder)
{
    if (decoder->place.ip < decoder->place.block->last)
        decoder->place.ip += block_instruction(decoder->place.block, decoder->place.ip).length;
}

/* ---- Where tracing begins and ends ---- */

void walk_from_begin(struct pt_decoder *decoder)
{
    struct edge_key key = {.to_region = decoder->place.block->key.region,
                           .to_ip = decoder->place.ip,
                           .type = BRANCH | BRANCH_BEGIN};
    output_add(decoder->output, graph_edge(decoder->graph, &key));
    holes_commit(decoder);
    decoder->place.has_moved = true;
    /* A function outside the address filters has returned, unseen. */
    if (decoder->place.left_by_call && return_stack_peek(&decoder->returns) == decoder->place.ip)
        return_stack_pop(&decoder->returns);
    decoder->place.left_by_call = false;
}

/* Whether tracing ends with this direct branch. By SKL014 the packet may lack its target. */
static bool leaves_filter(struct pt_decoder *decoder, const struct block *block, u64 target)
{
    if (!block_has_branch(block) || (!block_needs_no_packet(block) && block->end != X86_CONDITIONAL))
        return false;
    if (target)
        return block->target == target;
    return decoder->locator->is_traced && !decoder->locator->is_traced(decoder->locator, block->target);
}

/* Execution runs out of an address filter's range without taking a branch. */
static void run_out(struct pt_decoder *decoder, u64 ip)
{
    decoder->place.ip = ip;
    decoder->fup.async_type = BRANCH;
    walk_async(decoder, 0, BRANCH_END);
}

void walk_to_end(struct pt_decoder *decoder, u64 target)
{
    struct loop_guard guard = {0};
    decoder->place.has_moved = true;
    while (!(target > decoder->place.ip && lies_ahead(decoder, target))) {
        const struct block *block = decoder->place.block;
        bool leaves = leaves_filter(decoder, block, target);
        if (!leaves && advance(decoder, &guard))
            continue;
        if (!leaves && block->end == X86_CONDITIONAL && target == block->next)
            break;
        if (block_lacks_code(block) ||
            (!leaves && (block_needs_no_packet(block) || (target && block->end == X86_CONDITIONAL)))) {
            fail(decoder, block, "the code does not lead to where the trace ends");
            return;
        }
        decoder->place.left_by_call = block->end == X86_CALL || block->end == X86_INDIRECT_CALL;
        if (block->end == X86_RETURN)
            return_stack_pop(&decoder->returns);
        else if (decoder->place.left_by_call)
            return_stack_push(&decoder->returns, block->next);
        runs_begin(decoder);
        transfer(decoder, branch_at_end(block, BRANCH_END), leaves ? block->target : target);
        return;
    }
    run_out(decoder, target);
}
