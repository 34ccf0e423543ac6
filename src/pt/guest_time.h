/*
 * Working out the TSC offsets of guests. A TSC packet in a guest includes the offset, but the TMA after it
 * and the MTCs before it do not: they tell what the host's TSC was, and the difference is the offset.
 */
#pragma once

#include "base/vec.h"
#include "pt/clock.h"

/* What the PSB+ packets written in one guest's virtual CPU tell. */
struct pt_guest_clock {
    u64 vmcs;
    bool is_known;
    bool varies; /* the guest's TSC was set or is scaled */
    u64 offset;  /* the first seen, sign-extended from 56 bits */
};

/* A list that is longer than this has left some out. */
enum { MOST_VIRTUAL_CPUS = 4096 };

typedef VEC(struct pt_guest_clock) pt_guest_clocks;

/* Whether any PSB+ was written in a guest. Far cheaper than a survey. */
bool pt_has_guest(const u8 *bytes, size_t size);

/* Zero but for `clock.settings` and `errata` at the start of an unbroken stretch of trace. */
struct pt_guest_survey {
    struct pt_clock clock;
    u32 errata;
    u8 item_size;
    bool in_guest, ignores_tma;
    u64 vmcs;
};

/* Adds to `clocks`. Returns how many bytes it used: not those of a packet or PSB+ that the end cuts. */
size_t pt_survey_guests(struct pt_guest_survey *survey, const u8 *bytes, size_t size,
                        pt_guest_clocks *clocks);

/* Adds what another stream's survey found. */
void pt_merge_guest_clock(pt_guest_clocks *clocks, struct pt_guest_clock found);
