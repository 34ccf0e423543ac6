/*
 * The clocks of virtual machines. In a guest, a trace's timestamps are the host's TSC plus an offset, which
 * each virtual CPU has for itself. A trace names a virtual CPU by the address of its VMCS.
 */
#pragma once

#include "base/vec.h"

/* An offset to decode with. */
struct guest_offset {
    u64 vmcs; /* 0 stands for all that have no entry of their own */
    u64 offset;
};

typedef VEC(struct guest_offset) guest_offset_list;

/* False, with an offset of 0, if no entry applies. Of several for one VMCS, the last counts. */
bool guest_offset_find(const guest_offset_list *offsets, u64 vmcs, u64 *offset);

/* What a trace itself tells about the clock of one virtual CPU. */
struct guest_clock {
    u64 vmcs;
    bool is_known;
    bool varies; /* the guest's TSC was set or is scaled */
    u64 offset;  /* the first seen, sign-extended from 56 bits */
};

/* A list that is longer than this has left some out. It bounds what a damaged trace can cost. */
enum { MOST_VIRTUAL_CPUS = 4096 };

typedef VEC(struct guest_clock) guest_clock_list;

/* Whether two measurements of an offset differ by no more than measuring can explain. */
bool guest_offsets_agree(u64 a, u64 b);

/* Adds one more measurement, keeping one entry for each VMCS. */
void guest_clock_add(guest_clock_list *clocks, struct guest_clock found);
