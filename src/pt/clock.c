#include "pt/clock.h"

enum { CTC_BITS = 16 };

u64 pt_extend_tsc(u64 low_bits, u64 reference)
{
    i64 distance = (i64)((low_bits - reference) << 8) >> 8;
    u64 tsc = reference + (u64)distance;
    return distance < 0 && tsc > reference ? low_bits & PT_TSC_MASK : tsc;
}

static void set_anchor(struct pt_clock *clock, u64 tsc)
{
    clock->now = clock->anchor = tsc;
    clock->cycles = 0;
}

void pt_clock_tsc(struct pt_clock *clock, u64 tsc)
{
    clock->tsc = tsc;
    set_anchor(clock, tsc);
}

static u64 fast_count(u64 tma)
{
    return tma >> 24 & 0x1ff;
}

static u64 to_tsc_ticks(const struct pt_clock *clock, u64 crystal_ticks)
{
    return crystal_ticks * clock->settings.tsc_ctc_numerator / clock->settings.tsc_ctc_denominator;
}

void pt_clock_tma(struct pt_clock *clock, u64 payload)
{
    unsigned period = clock->settings.mtc_period;
    u16 crystal = (u16)payload;
    clock->has_crystal =
        clock->now && clock->settings.tsc_ctc_numerator && clock->settings.tsc_ctc_denominator;
    clock->crystal_tsc = clock->tsc - fast_count(payload);
    clock->crystal_start = crystal;
    clock->periods = 0;
    clock->last_mtc = (u8)(crystal >> period);
    /* With a long period the first MTC has bits that the TMA lacks. */
    clock->mtc_mask = (u8)(UINT16_MAX >> period);
}

/* Crystal ticks from the TMA to the last MTC. */
static u64 crystal_ticks(const struct pt_clock *clock)
{
    unsigned period = clock->settings.mtc_period;
    return clock->periods ? (clock->periods << period) - (clock->crystal_start & ((1U << period) - 1)) : 0;
}

void pt_clock_mtc(struct pt_clock *clock, u8 payload)
{
    if (!clock->has_crystal)
        return;
    clock->periods += ((payload - clock->last_mtc - 1) & clock->mtc_mask) + 1;
    clock->last_mtc = payload;
    clock->mtc_mask = UINT8_MAX;
    set_anchor(clock, clock->crystal_tsc + to_tsc_ticks(clock, crystal_ticks(clock)));
}

void pt_clock_cbr(struct pt_clock *clock, unsigned ratio)
{
    u64 rate = ratio ? ((u64)clock->settings.non_turbo_ratio << 16) / ratio : 0;
    if (rate != clock->ticks_per_cycle)
        set_anchor(clock, clock->now);
    clock->ticks_per_cycle = rate;
}

u64 pt_clock_time_of_tma(const struct pt_clock *clock, u64 payload)
{
    if (!clock->has_crystal)
        return 0;
    u64 ticks = crystal_ticks(clock);
    ticks += (payload - clock->crystal_start - ticks) & ((1U << CTC_BITS) - 1);
    return clock->crystal_tsc + to_tsc_ticks(clock, ticks) + fast_count(payload);
}
