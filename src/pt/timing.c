/* The decoder's time. A packet's branch gets the last time before the packet; nothing is interpolated. */
#include "pt/state.h"

bool pt_guest_offset(const struct pt_settings *settings, u64 vmcs, u64 *offset)
{
    const struct pt_guest_offset *found = NULL;
    VEC_EACH (entry, &settings->guest_offsets)
        if (entry->vmcs == vmcs || (!entry->vmcs && !found))
            found = entry;
    *offset = found ? found->offset : 0;
    return found;
}

static u64 to_ns(const struct pt_decoder *decoder, u64 tsc)
{
    const struct pt_settings *settings = decoder->settings;
    u64 ns = tsc && settings->to_ns ? settings->to_ns(settings->clock_context, tsc) : 0;
    return max_u64(ns, decoder->piece->floor_ns);
}

static u64 below_ceiling(const struct pt_decoder *decoder, u64 ns)
{
    return decoder->piece->ceiling_ns ? min_u64(ns, decoder->piece->ceiling_ns) : ns;
}

static u64 present_ns(const struct pt_decoder *decoder)
{
    return below_ceiling(decoder, to_ns(decoder, decoder->clock.now));
}

static u64 distance(u64 a, u64 b)
{
    return a > b ? a - b : b - a;
}

/* The host's TSC for a packet; 0 if it is a guest's whose offset is unknown. */
static u64 host_tsc(const struct pt_decoder *decoder, u64 payload, bool may_be_guest)
{
    u64 reference = decoder->clock.now ? decoder->clock.now : decoder->piece->reference_tsc;
    u64 plain = pt_extend_tsc(payload, reference), offset;
    if (!decoder->in_guest && !may_be_guest)
        return plain;
    if (!pt_guest_offset(decoder->settings, decoder->vmcs, &offset))
        return decoder->in_guest ? 0 : plain;
    u64 corrected = pt_extend_tsc(payload - offset, reference);
    return !may_be_guest || distance(corrected, reference) < distance(plain, reference) ? corrected : plain;
}

void timing_tsc(struct pt_decoder *decoder, u64 payload, bool may_be_guest)
{
    u64 tsc = host_tsc(decoder, payload, may_be_guest), ns = to_ns(decoder, tsc);
    /* One that contradicts the others is damaged or a guest's. The crystal clock goes on without it. */
    decoder->ignores_tma = !tsc || ns < decoder->exact_ns || ns != below_ceiling(decoder, ns);
    if (decoder->ignores_tma)
        return;
    pt_clock_tsc(&decoder->clock, tsc);
    output_limit_time(decoder->output, ns);
    decoder->exact_ns = ns;
    decoder->is_stale = true;
}

void timing_tma(struct pt_decoder *decoder, u64 payload)
{
    if (!decoder->ignores_tma)
        pt_clock_tma(&decoder->clock, payload);
    decoder->ignores_tma = true;
}

/* The time of the next TSC or MTC. Each byte is looked at once at most. */
static u64 latest_ns(void *context)
{
    struct pt_decoder *decoder = context;
    if (decoder->reader.at < decoder->latest_holds_until)
        return decoder->latest_ns;
    struct pt_reader reader = decoder->reader;
    struct pt_clock clock = decoder->clock;
    u64 ceiling_ns = decoder->piece->ceiling_ns ? decoder->piece->ceiling_ns : UINT64_MAX, tsc = 0;
    for (struct pt_packet packet; !tsc && (packet = pt_read(&reader)).type != PT_TRUNCATED;) {
        if (packet.type == PT_TSC) {
            tsc = host_tsc(decoder, packet.payload, true);
        } else if (packet.type == PT_MTC && clock.has_crystal) {
            pt_clock_mtc(&clock, (u8)packet.payload);
            tsc = clock.now;
        }
    }
    decoder->latest_holds_until = reader.at + !tsc;
    decoder->latest_ns = tsc ? min_u64(to_ns(decoder, tsc), ceiling_ns) : ceiling_ns;
    return decoder->latest_ns;
}

void timing_init(struct pt_decoder *decoder)
{
    decoder->clock.settings = decoder->settings->clock;
    decoder->ignores_tma = true;
    decoder->host->latest_ns = decoder->settings->to_ns ? latest_ns : NULL;
    decoder->host->decoder = decoder;
}

void timing_tell_host(struct pt_decoder *decoder, enum occasion occasion)
{
    struct trace_host *host = decoder->host;
    host->arrive(host, occasion, present_ns(decoder), decoder->reader.at);
    decoder->is_stale = true;
    if (host->epoch != decoder->host_epoch) {
        decoder->host_epoch = host->epoch;
        walk_refresh(decoder);
    }
}

static void begin_run_at(struct pt_decoder *decoder, u64 time_ns, u64 cycles)
{
    struct trace_host *host = decoder->host;
    time_ns = below_ceiling(decoder, max_u64(time_ns, host->floor_ns));
    output_begin_run(decoder->output, time_ns, host->owner, decoder->state, cycles);
}

void timing_begin_run(struct pt_decoder *decoder)
{
    u64 now_ns = present_ns(decoder);
    decoder->host->run_ns = now_ns;
    if (UNLIKELY(now_ns >= decoder->host->wake_ns))
        timing_tell_host(decoder, OCCASION_TIME);
    begin_run_at(decoder, now_ns, decoder->cycles);
    decoder->cycles = 0;
    decoder->is_stale = false;
}

void timing_change_owner(struct pt_decoder *decoder)
{
    begin_run_at(decoder, 0, 0);
}
