#include "pt/sprint.h"

#include "base/cursor.h"
#include "pt/flow_packets.h"
#include "pt/runs.h"
#include "pt/status_packets.h"
#include "pt/stride_draft.h"

#include <string.h>

/* How much is read for a lead. So near the end of a piece, packets are left to the ordinary reader. */
enum { LONGEST_LEAD = 7 + 1 + 8 };

/* Up to this the return stack neither wraps nor drops an address within a stride. */
enum { HIGHEST_TOP = RETURN_STACK_SIZE - STRIDE_MOST_PUSHES };

/* Each of a lead's bits may end a stride, or two if it is for a return. */
enum { MOST_STRIDES_OF_A_LEAD = 2 * 7 * 6 + 1 };

/*
 * What changes with each stride, in a copy that the compiler can keep in registers. The decoder's own is out
 * of date until save().
 */
struct runner {
    struct pt_decoder *decoder;
    const u8 *at;
    const struct block *block;
    u64 sample_count;
    struct bundle_use *use;
    u64 top; /* of the return stack */

    /* These stay as they are. */
    const struct edge **samples;
    u64 most_samples; /* with which a lead is sure to have room */
    u64 bottom;
    struct stride *slots;
    size_t byte_mask;
    const u64 *bodies;
};

/* A lead that the ordinary walk has to finish. */
struct unfinished {
    struct stride_key key; /* `from` is NULL if there is none */
    const u8 *tnt_end;
    bool is_worth_learning;
};

static bool can_sprint(const struct pt_decoder *decoder)
{
    return is_followed(decoder) && !decoder->fup.async_type && decoder->fup.next == FUP_INTERRUPT &&
           decoder->place.has_moved && decoder->place.ip == decoder->place.block->key.start &&
           !decoder->emulated.bits_left && !decoder->reader.item_size && decoder->last_ip.is_known;
}

/* A stride without an edge leaves no use, so there are no more of those than samples. */
static ALWAYS_INLINE struct runner load(struct pt_decoder *decoder)
{
    enum { ROOM = MOST_STRIDES_OF_A_LEAD * STRIDE_MOST_EDGES };
    struct trace_output *output = decoder->output;
    const struct stride_table *table = &decoder->cache->strides;
    VEC_RESERVE(&output->samples, 2 * ROOM);
    VEC_RESERVE(&output->bundles, 2 * ROOM);
    u64 room = min_u64(output->samples.capacity - output->samples.count,
                       output->bundles.capacity - output->bundles.count);
    return (struct runner){.decoder = decoder,
                           .at = decoder->reader.bytes + decoder->reader.at,
                           .block = decoder->place.block,
                           .sample_count = output->samples.count,
                           .use = output->bundles.items + output->bundles.count,
                           .top = decoder->returns.top,
                           .samples = output->samples.items,
                           .most_samples = output->samples.count + room - ROOM,
                           .bottom = decoder->returns.top - decoder->returns.depth,
                           .slots = table->slots,
                           .byte_mask = table->slot_mask * sizeof *table->slots,
                           .bodies = table->bodies.items};
}

static ALWAYS_INLINE void save(const struct runner *runner)
{
    struct pt_decoder *decoder = runner->decoder;
    decoder->reader.at = (size_t)(runner->at - decoder->reader.bytes);
    decoder->output->samples.count = runner->sample_count;
    decoder->output->bundles.count = (size_t)(runner->use - decoder->output->bundles.items);
    decoder->place.block = runner->block;
    decoder->place.ip = runner->block->key.start;
    decoder->returns.top = (unsigned)runner->top;
    decoder->returns.depth = (unsigned)(runner->top - runner->bottom);
}

/* ---- Strides ---- */

/* NULL if it has yet to be learnt, or jumps to a region that may no longer be there. */
static NEVER_INLINE const struct stride *find_slowly(struct pt_cache *cache, const struct block *from, u64 lead,
                                                     u64 target, u64 return_ip)
{
    struct stride *stride = strides_find(&cache->strides, &(struct stride_key){from, lead, target, return_ip});
    if (!stride || stride->generation >= cache->jumps.generation)
        return stride;
    const u64 *body = cache->strides.bodies.items + stride->body;
    for (unsigned i = 0; i < bundle_size(stride->bundle); i++) {
        const struct edge *edge = (const struct edge *)(uintptr_t)body[i];
        if (edge->leaves_region && !jump_cache_has_region(&cache->jumps, edge->key.to_region))
            return NULL;
    }
    stride->generation = (u32)cache->jumps.generation;
    return stride;
}

static ALWAYS_INLINE const struct stride *find(const struct runner *runner, u32 hash, struct stride_key key)
{
    struct pt_cache *cache = runner->decoder->cache;
    const struct stride *stride = strides_home(runner->slots, runner->byte_mask, hash, key.return_ip);
    return LIKELY(stride_has_key(stride, key)) && LIKELY(stride->generation >= cache->jumps.generation)
               ? stride
               : find_slowly(cache, key.from, key.lead, key.target, key.return_ip);
}

/* Copies more than most strides have, and counts what this one has, which spares two loops. */
static ALWAYS_INLINE void take(struct runner *runner, const struct stride *stride)
{
    const u64 *body = runner->bodies + stride->body;
    const struct edge **sample = runner->samples + runner->sample_count;
    u32 bundle = stride->bundle, edge_count = bundle_size(bundle), push_count = stride->push_count;
    runner->block = stride->to;
    memcpy(runner->decoder->returns.addresses + runner->top, body + edge_count, STRIDE_MOST_PUSHES * sizeof *body);
    memcpy(sample, body, STRIDE_EDGES_AT_ONCE * sizeof *body);
    for (u32 done = STRIDE_EDGES_AT_ONCE; UNLIKELY(done < edge_count); done += STRIDE_EDGES_AT_ONCE)
        memcpy(sample + done, body + done, STRIDE_EDGES_AT_ONCE * sizeof *body);
    *runner->use = (struct bundle_use){(u32)runner->sample_count, bundle};
    runner->use += edge_count != 0;
    runner->sample_count += edge_count;
    runner->top += push_count;
}

/* The direct branches before a packet's own keep the earlier time, so the run begins after them. */
static ALWAYS_INLINE bool begin_run(const struct runner *runner, const struct stride *stride)
{
    runner->decoder->output->samples.count = runner->sample_count + stride->direct_count;
    return runs_begin_quietly(runner->decoder);
}

/* False if it leaves some of the lead to the ordinary walk. */
static ALWAYS_INLINE bool take_lead(struct runner *runner, u64 lead, u64 target, struct unfinished *unfinished)
{
    struct pt_decoder *decoder = runner->decoder;
    struct stride_key key = {runner->block, lead, target, 0};
    const struct stride *stride = find(runner, stride_hash(key.from, lead, target), key);
    bool can_go = stride && stride->to && runner->top <= HIGHEST_TOP &&
                  (LIKELY(!decoder->runs.is_stale) || begin_run(runner, stride));
    while (LIKELY(can_go)) {
        take(runner, stride);
        if (!stride->rest) {
            runner->top -= stride->pops & (runner->top != runner->bottom);
            return true;
        }
        u64 returns = stride->rest / LEAD_RETURNS;
        key = (struct stride_key){runner->block, stride->rest, target, 0};
        if (UNLIKELY(runner->top - returns - runner->bottom > RETURN_STACK_SIZE) || UNLIKELY(runner->top > HIGHEST_TOP))
            break;
        key.return_ip = decoder->returns.addresses[runner->top - returns] & -returns;
        stride = find(runner, stride->rest_hash, key);
        can_go = LIKELY(stride) && LIKELY(stride->to);
        runner->top -= returns & can_go;
    }
    unfinished->key = key;
    unfinished->is_worth_learning = !stride;
    return false;
}

/* ---- Packets ---- */

/* Up to 7. A short TNT is an even byte above 2. */
static ALWAYS_INLINE unsigned count_tnts(u64 bytes)
{
    const u64 ones = UINT64_MAX / 255;
    u64 high = bytes & ones * 0xfc, small = (high - ones) & ~high & ones << 7;
    return (unsigned)__builtin_ctzll((bytes & ones) | small | ones << 56) / 8;
}

/* The size of a TIP of one of the forms that processors use for a branch, or else 0. Sets `*target`. */
static ALWAYS_INLINE unsigned read_tip(const u8 *at, u64 last_ip, u64 *target)
{
    unsigned form = *at >> 5;
    if ((*at & 31) != PT_TIP_OPCODE || form - 1 >= PT_IP_SIGN_EXTENDED)
        return 0;
    u64 payload = load_u64(at + 1), kept = UINT64_MAX << 16 * form;
    u64 high = form == PT_IP_SIGN_EXTENDED ? (u64)((i64)(payload << 16) >> 63) : last_ip;
    *target = (high & kept) | (payload & ~kept);
    return 1 + 2 * form;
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

static NEVER_INLINE void run(struct pt_decoder *decoder, struct unfinished *unfinished)
{
    struct runner runner = load(decoder);
    const u8 *end = decoder->reader.bytes + decoder->reader.size - min_u64(decoder->reader.size, LONGEST_LEAD);
    while (runner.at < end && runner.sample_count <= runner.most_samples) {
        u64 bytes = load_u64(runner.at), target = 0;
        unsigned tnt_count = count_tnts(bytes);
        unsigned tip_size = read_tip(runner.at + tnt_count, decoder->last_ip.ip, &target);
        u64 lead = (bytes & ~(UINT64_MAX << 8 * tnt_count)) | (tip_size ? LEAD_HAS_TIP : 0);
        if (lead && UNLIKELY(!take_lead(&runner, lead, target, unfinished))) {
            unfinished->tnt_end = runner.at + tnt_count;
            break;
        }
        runner.at += tnt_count + tip_size;
        if (tip_size) {
            decoder->last_ip.ip = target;
            recovery_note_tip(&decoder->recovery, runner.sample_count - 1);
        } else if (tnt_count < 7 && !take_timing(&runner)) {
            break;
        }
    }
    save(&runner);
}

/* Stops early if the walk loses its way or reads ahead, so that the other packets come their usual way. */
static void finish_lead(struct pt_decoder *decoder, const struct unfinished *unfinished)
{
    struct pt_reader *reader = &decoder->reader;
    u64 tnts = unfinished->key.lead & LEAD_TNTS;
    size_t at = (size_t)(unfinished->tnt_end - reader->bytes) - (tnts ? 8 - (size_t)__builtin_clzll(tnts) / 8 : 0);
    for (reader->at = at; tnts && reader->at == at; tnts >>= 8) {
        reader->at = ++at;
        flow_tnt(decoder, (u8)tnts >> 1, 30 - (unsigned)__builtin_clz((u8)tnts));
    }
    if (unfinished->key.lead & LEAD_HAS_TIP && reader->at == at)
        flow_tip(decoder, address_of(&decoder->last_ip, pt_read(reader)));
    if (unfinished->is_worth_learning)
        stride_learn(decoder->cache, &unfinished->key, !decoder->settings->no_return_compression);
}

void sprint(struct pt_decoder *decoder)
{
    while (can_sprint(decoder)) {
        struct unfinished unfinished = {0};
        run(decoder, &unfinished);
        if (!unfinished.key.from)
            return;
        finish_lead(decoder, &unfinished);
    }
}
