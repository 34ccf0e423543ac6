#include "pt/decoder.h"

#include "pt/emulated.h"
#include "pt/event_packets.h"
#include "pt/events.h"
#include "pt/flow_packets.h"
#include "pt/holes.h"
#include "pt/psb.h"
#include "pt/runs.h"
#include "pt/sprint.h"
#include "pt/status_packets.h"

static void on_packet(struct pt_decoder *decoder, struct pt_packet packet)
{
    switch (packet.type) {
    case PT_TNT:
        flow_tnt(decoder, packet.payload, packet.detail);
        break;
    case PT_TIP:
        flow_tip(decoder, address_of(&decoder->last_ip, packet));
        break;
    case PT_TIP_PGE:
        flow_pge(decoder, address_of(&decoder->last_ip, packet));
        break;
    case PT_TIP_PGD:
        flow_pgd(decoder, ip_or_zero(address_of(&decoder->last_ip, packet)));
        break;
    case PT_FUP:
        flow_fup(decoder, address_of(&decoder->last_ip, packet));
        break;
    case PT_PSB:
        psb_packet(decoder);
        break;
    case PT_OVF:
        flow_overflow(decoder);
        break;
    case PT_TRACE_STOP:
        holes_add(decoder, PROBLEM_TRACE_STOP, "a tracestop filter stopped the trace");
        break;
    case PT_BAD:
        holes_bad_packet(decoder, "bytes that are no packet");
        break;
    case PT_TRUNCATED:
        break;
    default:
        if (!status_packet(decoder, packet))
            event_packet(decoder, packet);
    }
}

static void decode_packets(struct pt_decoder *decoder)
{
    struct pt_reader *reader = &decoder->reader;
    for (sprint(decoder); reader->at < reader->size; sprint(decoder))
        on_packet(decoder, pt_read(reader));
}

static u64 latest_ns(void *context)
{
    struct pt_decoder *decoder = context;
    return timing_next_ns(&decoder->timing, &decoder->machine, decoder->reader);
}

/* The next piece goes on with the stretch that is under way. */
static void leave_stretch_open(const struct pt_decoder *decoder)
{
    struct trace_output *output = decoder->output;
    const struct run *last = VEC_LAST(&output->runs);
    output->open_block = decoder->place.block;
    output->open_cycles = decoder->runs.cycles + (last->first == output->samples.count ? last->cycles : 0);
}

void pt_decode(const struct pt_settings *settings, const struct piece_bytes *piece,
               const struct decoder_tools *tools)
{
    struct pt_decoder decoder = {
        .settings = settings,
        .piece = piece,
        .graph = tools->graph,
        .locator = tools->locator,
        .output = tools->output,
        .cache = tools->cache,
        .reader = {.bytes = piece->bytes, .size = piece->readable, .errata = settings->errata},
        .place.tracing = TRACING_LOST,
        .timing = timing_begin(settings, piece),
        .recovery.last_hole = {.kind = PROBLEM_LOST_DATA,
                               .cause = "a return's call came before the trace begins"},
    };
    decoder.cache->jumps.generation++; /* its entries may be from another process */
    strides_prepare(&decoder.cache->strides, &decoder.cache->jumps, piece->size);
    tools->locator->latest_ns = settings->to_ns ? latest_ns : NULL;
    tools->locator->decoder = &decoder;
    runs_tell_locator(&decoder, OCCASION_RESUME);
    runs_begin(&decoder);
    holes_checkpoint(&decoder);
    own_calls_forget(&decoder.own_calls, decoder.output, false);

    decode_packets(&decoder);
    events_flush(&decoder, 0);
    emulated_finish(&decoder);
    if (is_followed(&decoder))
        leave_stretch_open(&decoder);
    output_mend_cuts(decoder.output, decoder.graph);
    decoder.output->cuts.count = 0;
    own_calls_free(&decoder.own_calls);
    tools->locator->latest_ns = NULL;
    tools->locator->decoder = NULL;
}
