/*
 * Converts between the CPU's time stamp counter (TSC), which the trace has, and perf time, which the records
 * have and a database stores. With the numbers that the kernel published:
 *
 * ns = zero + (tsc * mult >> shift)
 */
#pragma once

#include "base/types.h"

struct recording;

struct tsc_clock {
    bool is_known; /* if not, all conversions give 0 */
    u8 shift;      /* below 64 */
    u32 mult;
    u64 zero;
    u64 cycles, mask; /* for a counter of fewer than 64 bits; else 0 and all ones */
};

/* From the TIME_CONV record, or else from AUXTRACE_INFO. Never NULL. */
const struct tsc_clock *recording_clock(const struct recording *recording);

/* How long so many ticks take. */
static inline u64 ticks_to_ns(const struct tsc_clock *clock, u64 ticks)
{
    return (u64)((unsigned __int128)ticks * clock->mult >> clock->shift);
}

/*
 * The result is from 0 to INT64_MAX, since a database holds signed times. The sum is modulo 2^64, as `zero`
 * is often negative. A garbled TSC that leads out of the range gets the nearer end of it.
 */
static inline u64 tsc_to_ns(const struct tsc_clock *clock, u64 tsc)
{
    u64 ns = clock->zero + ticks_to_ns(clock, clock->cycles + ((tsc - clock->cycles) & clock->mask));
    if (UNLIKELY(ns > INT64_MAX))
        return -ns < ns - INT64_MAX ? 0 : INT64_MAX;
    return ns;
}

/* The first TSC value whose time is not before `ns`. */
static inline u64 ns_to_tsc(const struct tsc_clock *clock, u64 ns)
{
    if (!clock->is_known)
        return 0;
    return (u64)((((unsigned __int128)(ns - clock->zero) << clock->shift) + clock->mult - 1) / clock->mult);
}
