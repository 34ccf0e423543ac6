#include "pt/timing.h"

struct pt_timing timing_begin(const struct pt_settings *settings, const struct piece_bytes *piece)
{
    return (struct pt_timing){
        .settings = settings, .piece = piece, .clock.settings = settings->clock, .ignores_tma = true};
}

static u64 to_ns(const struct pt_timing *timing, u64 tsc)
{
    const struct pt_settings *settings = timing->settings;
    u64 ns = tsc && settings->to_ns ? settings->to_ns(settings->clock_context, tsc) : 0;
    return max_u64(ns, timing->piece->earliest_ns);
}

u64 timing_clamp(const struct pt_timing *timing, u64 ns)
{
    return timing->piece->latest_ns ? min_u64(ns, timing->piece->latest_ns) : ns;
}

u64 timing_now_ns(const struct pt_timing *timing)
{
    return timing_clamp(timing, to_ns(timing, timing->clock.now));
}

static u64 distance(u64 a, u64 b)
{
    return a > b ? a - b : b - a;
}

/*
 * The host's TSC for a packet; 0 if it is a guest's whose offset is unknown. In doubt, the nearer one wins.
 */
static u64 host_tsc(const struct pt_timing *timing, const struct pt_machine *machine, u64 payload,
                    bool may_be_guest)
{
    u64 reference = timing->clock.now ? timing->clock.now : timing->piece->reference_tsc;
    u64 plain = pt_extend_tsc(payload, reference), offset;
    if (!machine->in_guest && !may_be_guest)
        return plain;
    if (!guest_offset_find(timing->settings->guest_offsets, machine->vmcs, &offset))
        return machine->in_guest ? 0 : plain;
    u64 corrected = pt_extend_tsc(payload - offset, reference);
    return !may_be_guest || distance(corrected, reference) < distance(plain, reference) ? corrected : plain;
}

bool timing_tsc(struct pt_timing *timing, const struct pt_machine *machine, u64 payload, bool may_be_guest)
{
    u64 tsc = host_tsc(timing, machine, payload, may_be_guest), ns = to_ns(timing, tsc);
    /* One that contradicts the others is damaged or a guest's. The crystal clock goes on without it. */
    timing->ignores_tma = !tsc || ns < timing->exact_ns || ns != timing_clamp(timing, ns);
    if (timing->ignores_tma)
        return false;
    pt_clock_tsc(&timing->clock, tsc);
    timing->exact_ns = ns;
    return true;
}

void timing_tma(struct pt_timing *timing, u64 payload)
{
    if (!timing->ignores_tma)
        pt_clock_tma(&timing->clock, payload);
    timing->ignores_tma = true;
}

/* The answer is kept, so that each byte is looked at once at most. */
u64 timing_next_ns(struct pt_timing *timing, const struct pt_machine *machine, struct pt_reader reader)
{
    if (reader.at < timing->next_holds_until)
        return timing->next_ns;
    struct pt_clock clock = timing->clock;
    u64 tsc = 0;
    for (struct pt_packet packet; !tsc && (packet = pt_read(&reader)).type != PT_TRUNCATED;) {
        if (packet.type == PT_TSC) {
            tsc = host_tsc(timing, machine, packet.payload, true);
        } else if (packet.type == PT_MTC && clock.has_crystal) {
            pt_clock_mtc(&clock, (u8)packet.payload);
            tsc = clock.now;
        }
    }
    timing->next_holds_until = reader.at + !tsc;
    timing->next_ns = timing_clamp(timing, tsc ? to_ns(timing, tsc) : UINT64_MAX);
    return timing->next_ns;
}
