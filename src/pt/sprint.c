#include "pt/sprint.h"

#include "base/cursor.h"
#include "pt/flow_packets.h"
#include "pt/runs.h"
#include "pt/status_packets.h"

#include <string.h>

/* Of the packets here. So near the end of a piece, they are left to the ordinary reader. */
enum { LONGEST_TIP = 9 };

/* Below this the return stack neither wraps nor drops an address within a stride. */
enum { HIGHEST_TOP = RETURN_STACK_SIZE - STRIDE_MOST_PUSHES };

/*
 * What changes with each packet, in a copy that the compiler can keep in registers. The decoder's own is out
 * of date between load() and save().
 */
struct runner {
    struct pt_decoder *decoder;
    struct stride_table table;
    const u8 *at;
    const struct block *block;
    const struct edge **sample, **last_sample; /* the next, and the last at which a stride has room */
    u64 top, bottom;                           /* of the return stack */
    bool has_moved;
};

static bool can_sprint(const struct pt_decoder *decoder)
{
    return is_followed(decoder) && !decoder->fup.async_type && !decoder->emulated.bits_left &&
           !decoder->reader.item_size && decoder->last_ip.is_known;
}

static ALWAYS_INLINE void load(struct runner *runner, struct pt_decoder *decoder)
{
    struct trace_output *output = decoder->output;
    VEC_RESERVE(&output->samples, STRIDE_MOST_EDGES);
    *runner = (struct runner){.decoder = decoder,
                              .table = decoder->cache->strides,
                              .at = decoder->reader.bytes + decoder->reader.at,
                              .block = decoder->place.block,
                              .sample = output->samples.items + output->samples.count,
                              .last_sample = output->samples.items + output->samples.capacity - STRIDE_MOST_EDGES,
                              .top = decoder->returns.top,
                              .bottom = decoder->returns.top - decoder->returns.depth};
}

static ALWAYS_INLINE void save(const struct runner *runner)
{
    struct pt_decoder *decoder = runner->decoder;
    decoder->reader.at = (size_t)(runner->at - decoder->reader.bytes);
    decoder->output->samples.count = (size_t)(runner->sample - decoder->output->samples.items);
    decoder->returns.top = (unsigned)runner->top;
    decoder->returns.depth = (unsigned)(runner->top - runner->bottom);
    if (!runner->has_moved)
        return;
    decoder->place.block = runner->block;
    decoder->place.ip = runner->block->key.start;
    decoder->place.has_moved = true;
    decoder->fup.next = FUP_INTERRUPT;
}

/* ---- Strides ---- */

/* Whether other code has not come to be at its target. The decoder must be up to date. */
static bool still_holds(struct pt_decoder *decoder, struct stride *stride)
{
    if (stride_jump(&decoder->cache->strides, stride)->key.to_region != region_at(decoder, stride->target))
        return false;
    stride->generation = (u32)decoder->cache->jumps.generation;
    return true;
}

/* NULL if it has yet to be learnt. */
static ALWAYS_INLINE const struct stride *find(const struct runner *runner, unsigned lead, u64 target)
{
    struct stride *stride = strides_slot(&runner->table, stride_key(runner->block, lead), target);
    if (UNLIKELY(!stride->key))
        return NULL;
    bool has_target = lead == STRIDE_TIP || lead & STRIDE_RETURN;
    if (!has_target || LIKELY(stride->generation >= runner->decoder->cache->jumps.generation))
        return stride;
    save(runner);
    return still_holds(runner->decoder, stride) ? stride : NULL;
}

static ALWAYS_INLINE bool has_room(const struct runner *runner)
{
    return runner->sample <= runner->last_sample && runner->top <= HIGHEST_TOP;
}

/* Copies the most that a stride can have, and counts what this one has, which spares two loops. */
static ALWAYS_INLINE void take(struct runner *runner, const struct stride *stride)
{
    const u64 *body = runner->table.bodies.items + stride->body;
    unsigned edge_count = stride->edge_count, push_count = stride->push_count;
    runner->block = stride->to;
    memcpy(runner->sample, body, STRIDE_MOST_EDGES * sizeof *body);
    memcpy(runner->decoder->returns.addresses + runner->top, body + edge_count, STRIDE_MOST_PUSHES * sizeof *body);
    runner->sample += edge_count;
    runner->top += push_count;
}

static void learn(struct pt_decoder *decoder, const struct block *from, unsigned lead, u64 target)
{
    strides_learn(&decoder->cache->strides, &decoder->cache->jumps, from, lead, target,
                  !decoder->settings->no_return_compression);
}

/* ---- Packets. Each returns false if it leaves the rest of one to the ordinary walk. ---- */

/* A packet that the ordinary walk is to finish, and the stride to learn from it. */
struct unfinished {
    unsigned lead;
    u64 target;
    bool is_new;
};

static void finish(struct pt_decoder *decoder, struct unfinished packet)
{
    const struct block *from = decoder->place.block;
    bool begins_run = decoder->runs.is_stale;
    unsigned bits = packet.lead & ~(unsigned)STRIDE_RETURN;
    if (packet.lead == STRIDE_TIP)
        flow_tip(decoder, packet.target);
    else
        flow_tnt(decoder, bits, 31 - (unsigned)__builtin_clz(bits));
    if (packet.is_new)
        learn(decoder, from, begins_run ? NO_BITS : packet.lead, begins_run ? 0 : packet.target);
}

/* The direct branches before a packet's own keep the earlier time, so a run begins after them. */
static ALWAYS_INLINE bool begin_run(struct runner *runner, struct unfinished *packet)
{
    if (block_needs_no_packet(runner->block)) {
        const struct stride *stride = find(runner, NO_BITS, 0);
        packet->is_new = !stride;
        if (UNLIKELY(!stride || stride->to == runner->block || !has_room(runner)))
            return false;
        take(runner, stride);
        runner->has_moved = true;
    }
    if (UNLIKELY(runner->block->end == BLOCK_NO_CODE))
        return false;
    struct pt_decoder *decoder = runner->decoder;
    save(runner);
    runs_begin(decoder);
    runner->block = decoder->place.block; /* the code may have been replaced by now */
    return true;
}

static ALWAYS_INLINE bool take_tnt(struct runner *runner, struct unfinished *packet)
{
    unsigned bits = packet->lead;
    const struct stride *stride = find(runner, bits, 0);
    for (;;) {
        packet->is_new = !stride;
        if (UNLIKELY(!stride || !has_room(runner)))
            return false;
        runner->top -= packet->lead >= STRIDE_RETURN;
        take(runner, stride);
        runner->has_moved = true;
        if (!stride->bits_left)
            return true;
        unsigned mark = 1U << stride->bits_left;
        packet->lead = bits = (bits & (mark - 1)) | mark;
        if (UNLIKELY(!stride->ends_at_return || runner->top == runner->bottom))
            return false;
        packet->lead |= STRIDE_RETURN;
        packet->target = runner->decoder->returns.addresses[runner->top - 1];
        stride = find(runner, bits | STRIDE_RETURN, packet->target);
    }
}

static ALWAYS_INLINE bool take_tip(struct runner *runner, struct unfinished *packet)
{
    struct pt_decoder *decoder = runner->decoder;
    const struct stride *stride = find(runner, STRIDE_TIP, packet->target);
    packet->is_new = !stride;
    if (UNLIKELY(!stride || !stride->edge_count || !has_room(runner)))
        return false;
    runner->top -= stride->pops & (runner->top != runner->bottom);
    take(runner, stride);
    runner->has_moved = true;
    recovery_note_tip(&decoder->recovery, (size_t)(runner->sample - decoder->output->samples.items) - 1);
    return true;
}

/* Goes past a TIP that has an address. */
static ALWAYS_INLINE u64 read_tip(struct runner *runner)
{
    unsigned form = *runner->at >> 5, size = pt_ip_size(form);
    struct pt_packet packet = {.size = (u8)(size + 1),
                               .detail = (u8)form,
                               .payload = load_u64(runner->at + 1) & UINT64_MAX >> (64 - 8 * size)};
    runner->at += packet.size;
    return runner->decoder->last_ip.ip = pt_expand_ip(packet, runner->decoder->last_ip.ip);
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

/* True if it has stopped within a packet. */
static ALWAYS_INLINE bool run(struct runner *runner, const u8 *end, struct unfinished *packet)
{
    struct pt_decoder *decoder = runner->decoder;
    while (runner->at < end) {
        unsigned first = *runner->at;
        if (!(first & 1) && first > 2) {
            runner->at++;
            *packet = (struct unfinished){.lead = first >> 1};
            if ((decoder->runs.is_stale && !begin_run(runner, packet)) || !take_tnt(runner, packet))
                return true;
            decoder->recovery.follows_tnt = false;
        } else if ((first & 31) == PT_TIP_OPCODE && pt_ip_size(first >> 5) - 1 < sizeof(u64)) {
            *packet = (struct unfinished){.lead = STRIDE_TIP, .target = read_tip(runner)};
            if (UNLIKELY(packet->target == NO_IP) || (decoder->runs.is_stale && !begin_run(runner, packet)) ||
                !take_tip(runner, packet))
                return true;
        } else if (!take_timing(runner)) {
            break;
        }
    }
    return false;
}

void sprint(struct pt_decoder *decoder)
{
    const struct pt_reader *reader = &decoder->reader;
    for (bool is_within_packet = true; is_within_packet && can_sprint(decoder);) {
        struct runner runner;
        struct unfinished packet;
        load(&runner, decoder);
        is_within_packet = run(&runner, reader->bytes + reader->size - min_u64(reader->size, LONGEST_TIP), &packet);
        save(&runner);
        if (is_within_packet)
            finish(decoder, packet);
    }
}
