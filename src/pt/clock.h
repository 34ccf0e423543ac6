/*
 * The arithmetic of PT's timing packets. All times are ticks of the host's TSC.
 *
 *   TSC  the time itself, but for its top byte; rare
 *   MTC  eight bits of a slower counter, the crystal clock, each time that they change
 *   TMA  follows a TSC, and tells where the crystal clock stood then
 *   CYC  core cycles since the last CYC; the core's frequency (CBR) turns them into time
 *
 * Counts are summed from the last exact time and then converted, so rounding does not add up.
 */
#pragma once

#include "base/types.h"

#define PT_TSC_MASK ((UINT64_C(1) << 56) - 1)

struct pt_clock_settings {
    u8 mtc_period;                              /* the lowest bit of the crystal clock that an MTC holds */
    u32 tsc_ctc_numerator, tsc_ctc_denominator; /* 0 if unknown: MTCs are then ignored */
    u32 non_turbo_ratio;                        /* likewise for CYCs */
};

/* Begins as zero but for its settings. */
struct pt_clock {
    struct pt_clock_settings settings;
    u64 now; /* 0 until the first TSC. CYCs may make it overshoot, and the next MTC or TSC take that back. */

    u64 tsc;             /* of the last TSC, which a TMA is about */
    u64 anchor, cycles;  /* the last TSC or MTC, and the cycles since */
    u64 ticks_per_cycle; /* times 2^16 */

    bool has_crystal;
    u64 crystal_tsc;       /* when the crystal clock last ticked before the TMA */
    u64 periods;           /* MTC boundaries since then */
    u16 crystal_start;     /* its count then */
    u8 last_mtc, mtc_mask; /* the mask has the bits of `last_mtc` that are known */
};

/* The full value that is nearest to `reference` and has these low 56 bits. */
u64 pt_extend_tsc(u64 low_bits, u64 reference);

void pt_clock_tsc(struct pt_clock *clock, u64 tsc);
/* For the TSC just given. */
void pt_clock_tma(struct pt_clock *clock, u64 payload);
void pt_clock_mtc(struct pt_clock *clock, u8 payload);
void pt_clock_cbr(struct pt_clock *clock, unsigned ratio);

static inline void pt_clock_cyc(struct pt_clock *clock, u64 cycles)
{
    clock->cycles += cycles;
    if (clock->now)
        clock->now = clock->anchor + (clock->cycles * clock->ticks_per_cycle >> 16);
}

/*
 * The time at which a TMA was written, from the crystal clock alone, if that is less than 2^16 of its ticks
 * after the last MTC or TMA; 0 if the crystal clock is not being followed.
 */
u64 pt_clock_time_of_tma(const struct pt_clock *clock, u64 payload);
