#include "pt/sprint.h"

#include "base/cursor.h"
#include "pt/flow_packets.h"
#include "pt/runs.h"
#include "pt/status_packets.h"

#include <string.h>

/* Of the packets here. So near the end of a piece, they are left to the ordinary reader. */
enum { LONGEST_TIP = 9 };

enum { BODY_BYTES_AHEAD = 192 }; /* about as far as STRIDE_FAR */

/* Up to this the return stack neither wraps nor drops an address within a stride. */
enum { HIGHEST_TOP = RETURN_STACK_SIZE - STRIDE_MOST_PUSHES };

/* A TNT has at most a stride for each bit and one more, and one may come before it for the sake of a run. */
enum { MOST_EDGES_OF_A_PACKET = 8 * STRIDE_MOST_EDGES };

/*
 * What changes with each packet, in a copy that the compiler can keep in registers. The decoder's own is out
 * of date until save().
 */
struct runner {
    struct pt_decoder *decoder;
    const u8 *at;
    u64 key; /* of the block, and within a packet with what is left of that */
    const struct edge **sample;
    u64 top; /* of the return stack */

    /* These stay as they are. */
    const struct edge **last_sample; /* at which a packet is sure to have room */
    u64 bottom;
    struct stride *slots;
    size_t byte_mask;
    const u64 *bodies;
};

/* Why run() has stopped. */
struct halt {
    enum { HALT_BETWEEN_PACKETS, HALT_AT_NEW_STRIDE, HALT_WITHIN_PACKET } place;
    u64 target; /* of the stride that was wanted */
};

static bool can_sprint(const struct pt_decoder *decoder)
{
    return is_followed(decoder) && !decoder->fup.async_type && decoder->fup.next == FUP_INTERRUPT &&
           decoder->place.has_moved && decoder->place.ip == decoder->place.block->key.start &&
           !decoder->emulated.bits_left && !decoder->reader.item_size && decoder->last_ip.is_known;
}

static ALWAYS_INLINE struct runner load(struct pt_decoder *decoder)
{
    struct trace_output *output = decoder->output;
    const struct stride_table *table = &decoder->cache->strides;
    VEC_RESERVE(&output->samples, MOST_EDGES_OF_A_PACKET);
    return (struct runner){.decoder = decoder,
                           .at = decoder->reader.bytes + decoder->reader.at,
                           .key = stride_key(decoder->place.block, 0),
                           .sample = output->samples.items + output->samples.count,
                           .top = decoder->returns.top,
                           .last_sample =
                               output->samples.items + output->samples.capacity - MOST_EDGES_OF_A_PACKET,
                           .bottom = decoder->returns.top - decoder->returns.depth,
                           .slots = table->slots,
                           .byte_mask = table->slot_mask * sizeof *table->slots,
                           .bodies = table->bodies.items};
}

/* As much as the locator and a new run need. */
static ALWAYS_INLINE void save_progress(const struct runner *runner)
{
    struct pt_decoder *decoder = runner->decoder;
    decoder->reader.at = (size_t)(runner->at - decoder->reader.bytes);
    decoder->output->samples.count = (size_t)(runner->sample - decoder->output->samples.items);
    decoder->place.block = stride_key_block(runner->key);
}

static ALWAYS_INLINE void save(const struct runner *runner)
{
    struct pt_decoder *decoder = runner->decoder;
    save_progress(runner);
    decoder->place.ip = decoder->place.block->key.start;
    decoder->returns.top = (unsigned)runner->top;
    decoder->returns.depth = (unsigned)(runner->top - runner->bottom);
}

/* ---- Strides ---- */

/* NULL if it has yet to be learnt, or if other code has come to be at its target. */
static NEVER_INLINE const struct stride *find_slowly(struct pt_decoder *decoder, const u8 *at, u64 key,
                                                     u64 target)
{
    struct pt_cache *cache = decoder->cache;
    struct stride *stride = strides_find(&cache->strides, key, target);
    if (!stride || stride->generation >= cache->jumps.generation)
        return stride;
    decoder->reader.at = (size_t)(at - decoder->reader.bytes);
    if (stride_jump(&cache->strides, stride)->key.to_region != region_at(decoder, target))
        return NULL;
    stride->generation = (u32)cache->jumps.generation;
    return stride;
}

static ALWAYS_INLINE const struct stride *find(const struct runner *runner, unsigned lead)
{
    const struct stride *stride =
        strides_home(runner->slots, runner->byte_mask, strides_hash(runner->key, lead, 0));
    u64 key = runner->key | stride_key(NULL, lead);
    return LIKELY(stride->key == key) ? stride : find_slowly(runner->decoder, runner->at, key, 0);
}

static ALWAYS_INLINE const struct stride *find_with_target(const struct runner *runner, unsigned lead,
                                                           u64 target)
{
    const struct stride *stride =
        strides_home(runner->slots, runner->byte_mask, strides_hash(runner->key, lead, target));
    return LIKELY(stride->key == runner->key) && LIKELY(stride->target == target) &&
                   LIKELY(stride->generation >= runner->decoder->cache->jumps.generation)
               ? stride
               : find_slowly(runner->decoder, runner->at, runner->key, target);
}

/* Copies the most that a stride can have, and counts what this one has, which spares two loops. */
static ALWAYS_INLINE void take(struct runner *runner, const struct stride *stride)
{
    struct stride copy = *stride;
    const u64 *body = runner->bodies + copy.body;
    __builtin_prefetch(strides_home(runner->slots, runner->byte_mask, stride_hints_of(body).near));
    __builtin_prefetch(strides_home(runner->slots, runner->byte_mask, stride_hints_of(body).far));
    __builtin_prefetch((const void *)((uintptr_t)body + BODY_BYTES_AHEAD));
    memcpy(runner->decoder->returns.addresses + runner->top, body + copy.edge_count,
           STRIDE_MOST_PUSHES * sizeof *body);
    memcpy(runner->sample, body, STRIDE_MOST_EDGES * sizeof *body);
    runner->key = copy.next;
    runner->sample += copy.edge_count;
    runner->top += copy.push_count;
}

/* ---- Packets. Each returns false if it leaves the rest of one to the ordinary walk. ---- */

static ALWAYS_INLINE bool stop(struct halt *halt, bool is_new, u64 target)
{
    *halt = (struct halt){is_new ? HALT_AT_NEW_STRIDE : HALT_WITHIN_PACKET, target};
    return false;
}

/* The direct branches before a packet's own keep the earlier time, so a run begins after them. */
static ALWAYS_INLINE bool begin_run(struct runner *runner, struct halt *halt, u64 target)
{
    struct pt_decoder *decoder = runner->decoder;
    const struct stride *stride = find(runner, NO_BITS);
    if (UNLIKELY(!stride || !stride->next || runner->top > HIGHEST_TOP))
        return stop(halt, !stride, target);
    take(runner, stride);
    save_progress(runner);
    runs_begin(decoder);
    runner->key = stride_key(decoder->place.block, 0); /* the code may have been replaced by now */
    return true;
}

static ALWAYS_INLINE bool take_tnt(struct runner *runner, struct halt *halt, unsigned lead)
{
    if (UNLIKELY(runner->decoder->runs.is_stale) && !begin_run(runner, halt, 0)) {
        runner->key |= stride_key(NULL, lead);
        return false;
    }
    const struct stride *stride = find(runner, lead);
    if (UNLIKELY(!stride) || UNLIKELY(runner->top > HIGHEST_TOP)) {
        runner->key |= stride_key(NULL, lead);
        return stop(halt, !stride, 0);
    }
    for (take(runner, stride); (lead = stride_key_lead(runner->key)); take(runner, stride)) {
        if (UNLIKELY(!(lead & STRIDE_RETURN)) || UNLIKELY(runner->top == runner->bottom) ||
            UNLIKELY(runner->top > HIGHEST_TOP))
            return stop(halt, false, 0);
        u64 target = runner->decoder->returns.addresses[runner->top - 1];
        if (UNLIKELY(!(stride = find_with_target(runner, lead, target))))
            return stop(halt, true, target);
        runner->top--;
    }
    return true;
}

static ALWAYS_INLINE bool take_tip(struct runner *runner, struct halt *halt, u64 target)
{
    struct pt_decoder *decoder = runner->decoder;
    if (UNLIKELY(decoder->runs.is_stale) && !begin_run(runner, halt, target))
        return false;
    const struct stride *stride = find_with_target(runner, STRIDE_TIP, target);
    if (UNLIKELY(!stride) || UNLIKELY(!stride->next) || UNLIKELY(runner->top > HIGHEST_TOP))
        return stop(halt, !stride, target);
    runner->top -= stride->pops & (runner->top != runner->bottom);
    take(runner, stride);
    recovery_note_tip(&decoder->recovery, (size_t)(runner->sample - decoder->output->samples.items) - 1);
    return true;
}

/* Goes past a TIP and sets `*target`, if it is one of the forms that programs use. */
static ALWAYS_INLINE bool read_tip(struct runner *runner, u64 *target)
{
    u64 *last_ip = &runner->decoder->last_ip.ip, payload = load_u64(runner->at + 1);
    unsigned form = *runner->at >> 5;
    if ((*runner->at & 31) != PT_TIP_OPCODE || form - 1 >= PT_IP_SIGN_EXTENDED)
        return false;
    u64 kept = UINT64_MAX << 16 * form;
    u64 sign = (u64)((i64)(payload << 16) >> 63);
    u64 high = *last_ip ^ ((*last_ip ^ sign) & -(u64)(form == PT_IP_SIGN_EXTENDED)); /* spares a branch */
    *target = *last_ip = (high & kept) | (payload & ~kept);
    runner->at += 1 + 2 * form;
    return true;
}

/* False if it is no CYC of up to two bytes, no MTC and no PAD. */
static ALWAYS_INLINE bool take_timing(struct runner *runner)
{
    const u8 *at = runner->at;
    if ((at[0] & 7) == 3) {
        status_cyc(runner->decoder, at[0] >> 3);
        runner->at++;
    } else if ((at[0] & 7) == 7 && !(at[1] & 1) && at[2] != PT_OVF_OPCODE) { /* see ERRATUM_SKD007 */
        status_cyc(runner->decoder, at[0] >> 3 | (u64)(at[1] >> 1) << 5);
        runner->at += 2;
    } else if (at[0] == PT_MTC_OPCODE) {
        status_mtc(runner->decoder, at[1]);
        runner->at += 2;
    } else {
        runner->at += !at[0];
    }
    return runner->at != at;
}

/* Returns the key of the stride that it has stopped at. */
static NEVER_INLINE u64 run(struct pt_decoder *decoder, struct halt *halt)
{
    struct runner runner = load(decoder);
    const u8 *end = decoder->reader.bytes + decoder->reader.size - min_u64(decoder->reader.size, LONGEST_TIP);
    for (u64 target; runner.at < end && runner.sample <= runner.last_sample;) {
        unsigned first = *runner.at;
        if (!(first & 1) && LIKELY(first > 2)) {
            runner.at++;
            if (UNLIKELY(!take_tnt(&runner, halt, first >> 1)))
                break;
        } else if (read_tip(&runner, &target)) {
            if (UNLIKELY(!take_tip(&runner, halt, target)))
                break;
        } else if (!take_timing(&runner)) {
            break;
        }
    }
    save(&runner);
    return runner.key;
}

/* Has the ordinary walk do what is left of a packet. */
static void finish_packet(struct pt_decoder *decoder, u64 key, struct halt halt)
{
    bool begins_run = decoder->runs.is_stale;
    unsigned bits = stride_key_lead(key) & ~(unsigned)STRIDE_RETURN;
    if (bits == STRIDE_TIP)
        flow_tip(decoder, halt.target);
    else
        flow_tnt(decoder, bits, 31 - (unsigned)__builtin_clz(bits));
    if (halt.place == HALT_AT_NEW_STRIDE)
        strides_learn(&decoder->cache->strides, &decoder->cache->jumps,
                      begins_run ? stride_key(stride_key_block(key), NO_BITS) : key,
                      begins_run ? 0 : halt.target, !decoder->settings->no_return_compression);
}

void sprint(struct pt_decoder *decoder)
{
    while (can_sprint(decoder)) {
        struct halt halt = {HALT_BETWEEN_PACKETS, 0};
        u64 key = run(decoder, &halt);
        if (halt.place == HALT_BETWEEN_PACKETS)
            return;
        finish_packet(decoder, key, halt);
    }
}
