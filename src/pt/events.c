/* Samples that are not branches. Most wait for a FUP to give them an address. */
#include "pt/state.h"

#include <string.h>

enum { NOT_KEPT = -1, NO_EXACT_FLAG = -1 };

static const struct edge *edge_at(struct pt_decoder *decoder, u32 event, u64 ip, u64 address, u64 period)
{
    struct edge_key key = {.event = event, .ip = ip, .to_ip = address, .count = period};
    key.region = ip ? decoder->host->find(decoder->host, ip) : NULL;
    return graph_edge(decoder->graph, &key);
}

static void catch_up(struct pt_decoder *decoder)
{
    if (decoder->flow != FLOW_ON)
        timing_tell_host(decoder, OCCASION_RESUME);
    if (decoder->is_stale)
        timing_begin_run(decoder);
}

void events_add(struct pt_decoder *decoder, u32 event, u64 ip, struct detail detail)
{
    catch_up(decoder);
    output_add(decoder->output, edge_at(decoder, event, ip, 0, 1));
    output_add_detail(decoder->output, detail);
}

/* ---- PEBS ---- */

enum { BASIC_IP, BASIC_COUNTERS };
enum { MEMORY_ADDRESS, MEMORY_SOURCE, MEMORY_LATENCY, MEMORY_TRANSACTION };

static int pebs_block_of(u64 type)
{
    enum { GENERAL_REGISTERS = 1, BASIC = 4, MEMORY = 5, FIRST_LBR = 8 };
    if (type >= FIRST_LBR && type < FIRST_LBR + PEBS_BLOCK_COUNT - PEBS_LBR)
        return PEBS_LBR + (int)(type - FIRST_LBR);
    return type == GENERAL_REGISTERS ? PEBS_REGISTERS
           : type == BASIC           ? PEBS_BASIC
           : type == MEMORY          ? PEBS_MEMORY
                                     : NOT_KEPT;
}

static bool has_item(const struct pt_events *events, int block, unsigned item)
{
    return events->pebs_present[block] >> item & 1;
}

static u64 item_or(const struct pt_events *events, int block, unsigned item, u64 otherwise)
{
    return has_item(events, block, item) ? events->pebs_items[block][item] : otherwise;
}

static void add_pebs_details(struct pt_decoder *decoder)
{
    /* For each of perf's register numbers, the item that holds it. It has none for the segment registers. */
    static const int item_of[] = {2,  5,  3,  4,  8,  9,  7,  6,  1,  0,  -1, -1,
                                  -1, -1, -1, -1, 10, 11, 12, 13, 14, 15, 16, 17};
    const struct pt_events *events = &decoder->events;
    for (size_t number = 0; number < COUNT_OF(item_of); number++)
        if (item_of[number] >= 0 && has_item(events, PEBS_REGISTERS, (unsigned)item_of[number]))
            output_add_detail(
                decoder->output,
                (struct detail){.kind = DETAIL_REGISTER,
                                .values = {number, events->pebs_items[PEBS_REGISTERS][item_of[number]]}});
    u64 position = 0;
    for (int block = PEBS_LBR; block < PEBS_BLOCK_COUNT; block++) {
        for (unsigned item = 0; item + 3 <= PEBS_ITEMS; item += 3) {
            const u64 *entry = &events->pebs_items[block][item]; /* from, to, information */
            if ((events->pebs_present[block] >> item & 7) == 7)
                output_add_detail(decoder->output,
                                  (struct detail){.kind = DETAIL_BRANCH,
                                                  .values = {position++, entry[0], entry[1], entry[2] >> 63,
                                                             (u16)entry[2]}});
        }
    }
}

static void flush_pebs(struct pt_decoder *decoder, u64 ip)
{
    struct pt_events *events = &decoder->events;
    /* From Golden Cove on, the load's latency is in the upper half, and the instruction's in the lower. */
    u64 latency = item_or(events, PEBS_MEMORY, MEMORY_LATENCY, 0);
    struct sample_extra extra = {.weight = latency >> 32 ? (u16)(latency >> 32) : latency,
                                 .transaction =
                                     item_or(events, PEBS_MEMORY, MEMORY_TRANSACTION, 0) >> 32 & 0xff};
    ip = item_or(events, PEBS_BASIC, BASIC_IP, ip);
    catch_up(decoder);
    for (u64 counters = item_or(events, PEBS_BASIC, BASIC_COUNTERS, 1); counters; counters &= counters - 1) {
        u32 event;
        u64 period;
        if (!decoder->host->pebs_event(decoder->host, (unsigned)__builtin_ctzll(counters), &event, &period))
            continue;
        u64 address = item_or(events, PEBS_MEMORY, MEMORY_ADDRESS, 0);
        output_add_with_extra(decoder->output, edge_at(decoder, event, ip, address, period), extra);
        add_pebs_details(decoder);
    }
    events->has_pebs = false;
}

static void begin_pebs_block(struct pt_events *events, u64 type)
{
    if (!events->has_pebs)
        memset(events->pebs_present, 0, sizeof events->pebs_present);
    events->has_pebs = true;
    events->pebs_block = pebs_block_of(type);
}

/* ---- Events that wait for an address ---- */

void events_flush(struct pt_decoder *decoder, u64 ip)
{
    struct pt_events *events = &decoder->events;
    for (size_t i = 0; i < events->waiting_count; i++) {
        struct waiting_event *waiting = &events->waiting[i];
        if (waiting->exact_at != NO_EXACT_FLAG)
            waiting->detail.values[waiting->exact_at] = ip != 0;
        events_add(decoder, waiting->event, ip, waiting->detail);
    }
    events->waiting_count = 0;
    if (events->has_pebs && !decoder->reader.item_size)
        flush_pebs(decoder, ip);
}

void events_drop(struct pt_decoder *decoder)
{
    struct pt_events *events = &decoder->events;
    events->waiting_count = 0;
    events->has_pebs = false;
    memset(events->event_data, 0, sizeof events->event_data);
    decoder->next_fup = FUP_INTERRUPT;
}

static void add_waiting(struct pt_decoder *decoder, u32 event, struct detail detail, int exact_at)
{
    struct pt_events *events = &decoder->events;
    if (events->waiting_count == MOST_WAITING_EVENTS)
        events_flush(decoder, 0);
    events->waiting[events->waiting_count++] = (struct waiting_event){event, detail, exact_at};
}

static void flush_unless_fup_follows(struct pt_decoder *decoder, struct pt_packet packet)
{
    if (packet.has_fup)
        decoder->next_fup = FUP_PLACE;
    else
        events_flush(decoder, 0);
}

static void on_ptw(struct pt_decoder *decoder, struct pt_packet packet)
{
    struct detail detail = {.kind = DETAIL_PTWRITE, .values = {packet.payload}};
    if (packet.has_fup) {
        add_waiting(decoder, EVENT_PTWRITE, detail, 1);
        decoder->next_fup = FUP_PTWRITE;
    } else if (decoder->flow == FLOW_ON && walk_to_ptwrite(decoder)) {
        events_add(decoder, EVENT_PTWRITE, decoder->ip, detail);
        walk_past_ptwrite(decoder);
    } else {
        events_add(decoder, EVENT_PTWRITE, 0, detail);
    }
}

static void on_mode_tsx(struct pt_decoder *decoder, u64 payload)
{
    bool was_in = decoder->state & STATE_IN_TRANSACTION, is_in = payload & PT_TSX_IN_TRANSACTION;
    bool is_abort = payload & PT_TSX_ABORTED;
    decoder->state = (decoder->state & ~STATE_IN_TRANSACTION) | (is_in ? STATE_IN_TRANSACTION : 0);
    decoder->is_stale = true;
    if (decoder->flow == FLOW_OFF)
        return;
    if (is_abort || is_in || was_in) {
        u64 step = is_abort ? TRANSACTION_ABORT : is_in ? TRANSACTION_BEGIN : TRANSACTION_COMMIT;
        add_waiting(decoder, EVENT_TRANSACTIONS,
                    (struct detail){.kind = DETAIL_TRANSACTION, .values = {step}}, NO_EXACT_FLAG);
    }
    decoder->next_fup = is_abort ? FUP_ABORT : FUP_PLACE;
}

static void on_cfe(struct pt_decoder *decoder, struct pt_packet packet)
{
    /* The FUP of these also begins the branch to their handler: INTR, SMI, INIT, the VM exits, UINTR. */
    enum { ASYNC_TYPES = 1 << 1 | 1 << 3 | 1 << 6 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 };
    u64 *data = decoder->events.event_data;
    struct detail detail = {.kind = DETAIL_EVT,
                            .values = {packet.detail, packet.payload, false, data[0], data[1], data[2]}};
    memset(data, 0, sizeof decoder->events.event_data);
    add_waiting(decoder, EVENT_EVT, detail, 2);
    bool is_async = ASYNC_TYPES >> packet.detail & 1;
    if (packet.has_fup && !(is_async && decoder->flow == FLOW_ON))
        decoder->next_fup = FUP_PLACE;
    else if (!packet.has_fup && decoder->flow != FLOW_ON)
        events_flush(decoder, 0);
}

static void on_power(struct pt_decoder *decoder, struct pt_packet packet)
{
    u64 bits = packet.payload;
    if (packet.type == PT_MWAIT) {
        add_waiting(decoder, EVENT_MWAIT,
                    (struct detail){.kind = DETAIL_MWAIT, .values = {bits & 0xff, bits >> 32 & 3}},
                    NO_EXACT_FLAG);
    } else if (packet.type == PT_PWRE) {
        add_waiting(
            decoder, EVENT_PWRE,
            (struct detail){.kind = DETAIL_PWRE, .values = {bits >> 12 & 15, bits >> 8 & 15, bits >> 7 & 1}},
            NO_EXACT_FLAG);
    } else if (packet.type == PT_EXSTOP) {
        add_waiting(decoder, EVENT_EXSTOP, (struct detail){.kind = DETAIL_EXSTOP}, 0);
        flush_unless_fup_follows(decoder, packet);
    } else {
        events_flush(decoder, 0);
        events_add(
            decoder, EVENT_PWRX, 0,
            (struct detail){.kind = DETAIL_PWRX, .values = {bits & 15, bits >> 4 & 15, bits >> 8 & 15}});
    }
}

void events_packet(struct pt_decoder *decoder, struct pt_packet packet)
{
    struct pt_events *events = &decoder->events;
    switch (packet.type) {
    case PT_PTW:
        on_ptw(decoder, packet);
        break;
    case PT_MODE_TSX:
        on_mode_tsx(decoder, packet.payload);
        break;
    case PT_EVD:
        if (packet.detail < COUNT_OF(events->event_data))
            events->event_data[packet.detail] = packet.payload;
        break;
    case PT_CFE:
        on_cfe(decoder, packet);
        break;
    case PT_BBP:
        begin_pebs_block(events, packet.payload);
        break;
    case PT_BIP:
        if (events->pebs_block != NOT_KEPT) {
            events->pebs_present[events->pebs_block] |= 1U << packet.detail;
            events->pebs_items[events->pebs_block][packet.detail] = packet.payload;
        }
        break;
    case PT_BEP:
        flush_unless_fup_follows(decoder, packet);
        break;
    case PT_TRIG:
        if (packet.has_fup)
            decoder->next_fup = FUP_PLACE;
        break;
    default:
        on_power(decoder, packet);
    }
}

void events_cbr(struct pt_decoder *decoder, unsigned ratio)
{
    pt_clock_cbr(&decoder->clock, ratio);
    if (ratio != decoder->events.last_cbr)
        events_add(decoder, EVENT_CBR, 0, (struct detail){.kind = DETAIL_CBR, .values = {ratio}});
    decoder->events.last_cbr = ratio;
}

void events_mode_exec(struct pt_decoder *decoder, u64 payload)
{
    decoder->next_bits = payload & PT_EXEC_LONG ? 64 : payload & PT_EXEC_32_BIT ? 32 : 16;
    decoder->next_interrupts_off = decoder->settings->has_event_trace && !(payload & PT_EXEC_INTERRUPTS_ON);
}

void events_apply_mode(struct pt_decoder *decoder, u64 ip, bool by_branch)
{
    decoder->bits = decoder->next_bits;
    bool was_off = decoder->state & STATE_INTERRUPTS_OFF;
    if (was_off == decoder->next_interrupts_off)
        return;
    if (ip)
        events_add(decoder, EVENT_IFLAG, ip,
                   (struct detail){.kind = DETAIL_IFLAG, .values = {!was_off, was_off, by_branch}});
    decoder->state ^= STATE_INTERRUPTS_OFF;
    decoder->is_stale = true;
}
