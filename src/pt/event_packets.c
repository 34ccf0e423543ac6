#include "pt/event_packets.h"

#include "pt/events.h"
#include "pt/walk.h"

#include <string.h>

static void flush_unless_fup_follows(struct pt_decoder *decoder, struct pt_packet packet)
{
    if (packet.has_fup)
        decoder->fup.next = FUP_PLACE;
    else
        events_flush(decoder, 0);
}

/* Without a FUP, a PTW belongs to the next PTWRITE instruction. */
static void on_ptw(struct pt_decoder *decoder, struct pt_packet packet)
{
    struct detail detail = {.kind = DETAIL_PTWRITE, .ptwrite = {.payload = packet.payload}};
    if (packet.has_fup) {
        events_add_waiting(decoder, EVENT_PTWRITE, detail);
        decoder->fup.next = FUP_PTWRITE;
    } else if (is_followed(decoder) && walk_to_ptwrite(decoder)) {
        events_add(decoder, EVENT_PTWRITE, decoder->place.ip, detail);
        walk_past_ptwrite(decoder);
    } else {
        events_add(decoder, EVENT_PTWRITE, 0, detail);
    }
}

static void on_mode_tsx(struct pt_decoder *decoder, u64 payload)
{
    bool was_in = decoder->modes.state & STATE_IN_TRANSACTION, is_in = payload & PT_TSX_IN_TRANSACTION;
    bool is_abort = payload & PT_TSX_ABORTED;
    decoder->modes.state =
        (decoder->modes.state & ~STATE_IN_TRANSACTION) | (is_in ? STATE_IN_TRANSACTION : 0);
    decoder->runs.is_stale = true;
    if (decoder->place.tracing == TRACING_OFF)
        return;
    if (is_abort || is_in || was_in) {
        u64 change = is_abort ? TRANSACTION_ABORT : is_in ? TRANSACTION_BEGIN : TRANSACTION_COMMIT;
        events_add_waiting(decoder, EVENT_TRANSACTIONS,
                           (struct detail){.kind = DETAIL_TRANSACTION, .transaction = {change}});
    }
    decoder->fup.next = is_abort ? FUP_ABORT : FUP_PLACE;
}

static void on_cfe(struct pt_decoder *decoder, struct pt_packet packet)
{
    /* The FUP of these also begins the branch to their handler: INTR, SMI, INIT, the VM exits, UINTR. */
    enum { ASYNC_TYPES = 1 << 1 | 1 << 3 | 1 << 6 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 };
    u64 *data = decoder->events.event_data;
    struct detail detail = {.kind = DETAIL_EVT,
                            .evt = {.type = packet.detail,
                                    .vector = packet.payload,
                                    .fault_address = data[0],
                                    .exit_qualification = data[1],
                                    .exit_reason = data[2]}};
    memset(data, 0, sizeof decoder->events.event_data);
    events_add_waiting(decoder, EVENT_EVT, detail);
    bool is_async = ASYNC_TYPES >> packet.detail & 1;
    if (packet.has_fup && !(is_async && is_followed(decoder)))
        decoder->fup.next = FUP_PLACE;
    else if (!packet.has_fup && !is_followed(decoder))
        events_flush(decoder, 0);
}

static void on_power(struct pt_decoder *decoder, struct pt_packet packet)
{
    u64 bits = packet.payload;
    if (packet.type == PT_MWAIT) {
        events_add_waiting(decoder, EVENT_MWAIT,
                           (struct detail){.kind = DETAIL_MWAIT,
                                           .mwait = {.hints = bits & 0xff, .extensions = bits >> 32 & 3}});
    } else if (packet.type == PT_PWRE) {
        events_add_waiting(decoder, EVENT_PWRE,
                           (struct detail){.kind = DETAIL_PWRE,
                                           .pwre = {.cstate = bits >> 12 & 15,
                                                    .subcstate = bits >> 8 & 15,
                                                    .is_by_hardware = bits >> 7 & 1}});
    } else if (packet.type == PT_EXSTOP) {
        events_add_waiting(decoder, EVENT_EXSTOP, (struct detail){.kind = DETAIL_EXSTOP});
        flush_unless_fup_follows(decoder, packet);
    } else {
        events_flush(decoder, 0);
        events_add(decoder, EVENT_PWRX, 0,
                   (struct detail){.kind = DETAIL_PWRX,
                                   .pwrx = {.deepest_cstate = bits & 15,
                                            .last_cstate = bits >> 4 & 15,
                                            .wake_reason = bits >> 8 & 15}});
    }
}

void event_packet(struct pt_decoder *decoder, struct pt_packet packet)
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
        pebs_begin_group(&events->pebs, packet.payload);
        break;
    case PT_BIP:
        pebs_add_item(&events->pebs, packet.detail, packet.payload);
        break;
    case PT_BEP:
        flush_unless_fup_follows(decoder, packet);
        break;
    case PT_TRIG:
        if (packet.has_fup)
            decoder->fup.next = FUP_PLACE;
        break;
    default:
        on_power(decoder, packet);
    }
}
