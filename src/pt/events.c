#include "pt/events.h"

#include "pt/runs.h"

#include <string.h>

static const struct edge *edge_at(struct pt_decoder *decoder, u32 event, u64 ip, u64 address, u64 period)
{
    struct edge_key key = {.event = event, .ip = ip, .to_ip = address, .count = period};
    key.region = ip ? region_at(decoder, ip) : NULL;
    return graph_edge(decoder->graph, &key);
}

/* With no branch being followed, the locator has not been kept up with the time. */
static void catch_up(struct pt_decoder *decoder)
{
    if (!is_followed(decoder))
        runs_tell_locator(decoder, OCCASION_RESUME);
    if (decoder->runs.is_stale)
        runs_begin(decoder);
}

void events_add(struct pt_decoder *decoder, u32 event, u64 ip, struct detail detail)
{
    catch_up(decoder);
    output_add(decoder->output, edge_at(decoder, event, ip, 0, 1));
    output_add_detail(decoder->output, detail);
}

static void flush_pebs(struct pt_decoder *decoder, u64 ip)
{
    struct pt_pebs *pebs = &decoder->events.pebs;
    struct pebs_sample sample = pebs_sample(pebs, ip);
    catch_up(decoder);
    for (u64 counters = sample.counters; counters; counters &= counters - 1) {
        u32 event;
        u64 period;
        if (!decoder->locator->pebs_event(decoder->locator, (unsigned)__builtin_ctzll(counters), &event,
                                          &period))
            continue;
        output_add_with_extra(decoder->output,
                              edge_at(decoder, event, sample.ip, sample.data_address, period), sample.extra);
        pebs_add_details(pebs, decoder->output);
    }
    pebs->has_sample = false;
}

static void note_exactness(struct detail *detail, bool is_exact)
{
    if (detail->kind == DETAIL_PTWRITE)
        detail->ptwrite.is_exact = is_exact;
    else if (detail->kind == DETAIL_EXSTOP)
        detail->exstop.is_exact = is_exact;
    else if (detail->kind == DETAIL_EVT)
        detail->evt.is_exact = is_exact;
}

void events_flush(struct pt_decoder *decoder, u64 ip)
{
    struct pt_events *events = &decoder->events;
    for (size_t i = 0; i < events->waiting_count; i++) {
        struct waiting_event *waiting = &events->waiting[i];
        note_exactness(&waiting->detail, ip != 0);
        events_add(decoder, waiting->event, ip, waiting->detail);
    }
    events->waiting_count = 0;
    if (events->pebs.has_sample && !decoder->reader.item_size) /* its BEP has come */
        flush_pebs(decoder, ip);
}

void events_drop(struct pt_decoder *decoder)
{
    struct pt_events *events = &decoder->events;
    events->waiting_count = 0;
    events->pebs.has_sample = false;
    memset(events->event_data, 0, sizeof events->event_data);
    decoder->fup.next = FUP_INTERRUPT;
}

void events_add_waiting(struct pt_decoder *decoder, u32 event, struct detail detail)
{
    struct pt_events *events = &decoder->events;
    if (events->waiting_count == MOST_WAITING_EVENTS)
        events_flush(decoder, 0);
    events->waiting[events->waiting_count++] = (struct waiting_event){event, detail};
}

void events_cbr(struct pt_decoder *decoder, unsigned ratio)
{
    pt_clock_cbr(&decoder->timing.clock, ratio);
    if (ratio != decoder->events.last_cbr)
        events_add(decoder, EVENT_CBR, 0,
                   (struct detail){
                       .kind = DETAIL_CBR,
                       .cbr = {.ratio = ratio, .non_turbo_ratio = decoder->settings->clock.non_turbo_ratio}});
    decoder->events.last_cbr = ratio;
}

void events_apply_mode(struct pt_decoder *decoder, u64 ip, bool by_branch)
{
    decoder->modes.bits = decoder->modes.next_bits;
    bool was_off = decoder->modes.state & STATE_INTERRUPTS_OFF;
    if (was_off == decoder->modes.next_interrupts_off)
        return;
    if (ip)
        events_add(
            decoder, EVENT_IFLAG, ip,
            (struct detail){.kind = DETAIL_IFLAG,
                            .iflag = {.old_flag = !was_off, .new_flag = was_off, .is_by_branch = by_branch}});
    decoder->modes.state ^= STATE_INTERRUPTS_OFF;
    decoder->runs.is_stale = true;
}
