/* Between the time stamp counter and perf time. */
#pragma once

#include "base/types.h"

struct recording;

struct tsc_clock {
    bool is_known; /* if not, both conversions give 0 */
    u8 shift;      /* below 64 */
    u32 mult;
    u64 zero;
    u64 cycles, mask; /* for a counter of fewer than 64 bits; else 0 and all ones */
};

/* From TIME_CONV, else from AUXTRACE_INFO. Never NULL. */
const struct tsc_clock *recording_clock(const struct recording *recording);

static inline u64 tsc_to_ns(const struct tsc_clock *clock, u64 tsc)
{
    tsc = clock->cycles + ((tsc - clock->cycles) & clock->mask);
    return clock->zero + (u64)((unsigned __int128)tsc * clock->mult >> clock->shift);
}

/* The first TSC value whose time is not before `ns`. */
static inline u64 ns_to_tsc(const struct tsc_clock *clock, u64 ns)
{
    if (!clock->is_known)
        return 0;
    return (u64)((((unsigned __int128)(ns - clock->zero) << clock->shift) + clock->mult - 1) / clock->mult);
}
