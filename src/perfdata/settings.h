/* How the hardware trace was set up: AUXTRACE_INFO and the trace event's config, in plain fields. */
#pragma once

#include "base/vec.h"

struct recording;

enum trace_kind {
    TRACE_NONE,
    TRACE_PT,
    TRACE_BTS,
    TRACE_OTHER, /* CoreSight, SPE and so on; such a recording has no AUX streams */
};

/* Where a per-CPU trace learns of context switches: perf's have_sched_switch. */
enum switch_source {
    SWITCHES_NONE,
    SWITCHES_TRACEPOINT,
    SWITCHES_OWN_THREADS,
    SWITCHES_CPU_WIDE,
};

enum filter_kind {
    FILTER_TRACE, /* "filter": trace only within the range */
    FILTER_START,
    FILTER_STOP,
    FILTER_TRACE_STOP, /* "tracestop" */
};

struct address_filter {
    enum filter_kind kind;
    u64 start, size;  /* offsets in `path`, or without one kernel addresses; size 0 if none was given */
    const char *path; /* or NULL */
};

struct trace_settings {
    enum trace_kind kind;
    const char *kind_name;     /* "Intel PT" and so on */
    const struct event *event; /* the one that traced; NULL if it is missing */
    bool is_snapshot;
    bool is_sampled; /* --aux-sample */
    bool has_pauses; /* aux-action */
    bool is_per_cpu;

    /* The rest is for PT. */
    bool has_tsc, has_mtc, has_cyc;
    bool has_branches; /* BranchEn */
    bool no_tnt, no_return_compression;
    bool has_event_trace, has_power_events, has_ptwrite, has_fup_on_ptwrite;
    u8 mtc_period;    /* an MTC holds the crystal clock's bits from this one up */
    u8 cyc_threshold; /* as in the config: a power of two */
    u8 psb_period;
    u32 tsc_ctc_numerator, tsc_ctc_denominator; /* TSC ticks to a crystal tick; both 0 if unknown */
    u32 max_non_turbo_ratio;                    /* 0 if unknown */
    enum switch_source switches;
    const char *filter_text; /* or NULL */
    VEC(struct address_filter) filters;
};

/* Never NULL. */
const struct trace_settings *recording_trace_settings(const struct recording *recording);
