/*
 * What the user asks to take from a recording, as the options gave it. Zero means everything but samples of
 * instructions. An empty list selects all; plan/setup.h applies them.
 */
#pragma once

#include "base/time_window.h"
#include "plan/zoom.h"

/* The letters of --itrace that choose events. */
enum itrace_event {
    ITRACE_BRANCHES = 1 << 0,     /* b */
    ITRACE_CALLS = 1 << 1,        /* c: of the branches, only calls (and with r, returns) */
    ITRACE_RETURNS = 1 << 2,      /* r */
    ITRACE_TRANSACTIONS = 1 << 3, /* x */
    ITRACE_PTWRITE = 1 << 4,      /* w */
    ITRACE_POWER = 1 << 5,        /* p */
    ITRACE_PEBS = 1 << 6,         /* o */
    ITRACE_INTERRUPTS = 1 << 7,   /* I: Event Trace and changes of the interrupt flag */
    ITRACE_ERRORS = 1 << 8,       /* e: accepted, but errors are always stored */
    ITRACE_INSTRUCTIONS = 1 << 9, /* i */
    ITRACE_DEFAULT = ITRACE_BRANCHES | ITRACE_TRANSACTIONS | ITRACE_PTWRITE | ITRACE_POWER | ITRACE_PEBS |
                     ITRACE_INTERRUPTS | ITRACE_ERRORS,
};

/* The most that a sample gets of a call stack or of the last branches, as in perf. */
enum { LONGEST_HISTORY = 1024 };

enum period_unit { PERIOD_INSTRUCTIONS, PERIOD_TICKS, PERIOD_NS };

struct itrace_options {
    u32 events; /* enum itrace_event; 0 means ITRACE_DEFAULT */
    u64 period; /* of instruction samples; 0 means every instruction */
    enum period_unit period_unit;
    u32 call_chain_size;   /* g: frames kept for each instruction or transaction sample; 0 for none */
    u32 branch_stack_size; /* l: branches kept for each of them; 0 for none */
    u64 skip;              /* s: how many of the first samples from the trace to leave out */
    u8 quick;              /* q: 1, only addresses that packets give; qq: 2, only those in PSB+ */
    bool is_timeless;      /* Z */
};

/* One of perf's --vm-time-correlation arguments. */
struct tsc_offset {
    u64 offset;
    u64 vmcs; /* as in the VMCS packet; 0 for every VMCS that has no offset of its own */
};

typedef VEC(char *) name_list;

struct survey_options {
    bool is_wanted;
    u64 threshold;       /* the least that a stored frame lasts: ns, or without timestamps instructions */
    name_list functions; /* names (image/naming.h), all of whose frames are stored */
};

struct selection {
    struct itrace_options itrace;
    VEC(struct time_window) windows; /* none is of dates by the time that planning begins */
    VEC(i32) cpus, pids, tids;
    name_list comms;
    VEC(struct tsc_offset) tsc_offsets;
    u32 shard, shard_count; /* shard is from 1; 0 of 0 is the whole */
    bool calls_only;
    struct survey_options survey;
    const struct zoom *zoom; /* borrowed, or NULL. With one, the windows are all of perf time. */
    bool follows_inlines;    /* inlined functions are frames */
    name_list inline_names;  /* only those that one of these means (image/naming.h); none for all */
};
