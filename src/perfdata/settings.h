/*
 * How the hardware trace was set up, in plain fields. They come from the AUXTRACE_INFO record and from the
 * config of the trace event, which holds the terms of `perf record -e intel_pt/.../`.
 */
#pragma once

#include "base/vec.h"

struct recording;

enum trace_kind {
    TRACE_NONE,
    TRACE_PT,
    TRACE_BTS,
    TRACE_OTHER, /* CoreSight, SPE and so on; such a recording has no AUX streams */
};

/*
 * How context switches were recorded, which a per-CPU trace needs to know its thread. The numbers are perf's.
 */
enum switch_source {
    SWITCHES_NONE,
    SWITCHES_TRACEPOINT,  /* as samples of sched:sched_switch */
    SWITCHES_OWN_THREADS, /* as SWITCH records, for the traced threads alone */
    SWITCHES_CPU_WIDE,    /* as SWITCH_CPU_WIDE records, for all threads */
};

enum filter_kind {
    FILTER_TRACE, /* "filter": trace only within the range */
    FILTER_START,
    FILTER_STOP,
    FILTER_TRACE_STOP, /* "tracestop" */
};

/* One term of `perf record --filter`. */
struct address_filter {
    enum filter_kind kind;
    u64 start, size;  /* offsets in `path`, or without one kernel addresses; size 0 if none was given */
    const char *path; /* or NULL */
};

struct trace_settings {
    enum trace_kind kind;
    const char *kind_name;     /* "Intel PT" and so on */
    const char *pmu_name;      /* "intel_pt" and so on; NULL for a kind that is not decoded */
    const struct event *event; /* the one that traced; NULL if it is missing */
    bool is_snapshot;          /* --snapshot */
    bool is_sampled;           /* --aux-sample */
    bool has_pauses;           /* some event pauses or resumes the trace (aux-action) */
    bool is_per_cpu;           /* a stream for each CPU; else one for each thread */

    /* Only PT sets the rest. Zero is right for a format that lacks the feature. */
    bool has_tsc, has_mtc, has_cyc;
    bool has_branches; /* if not, the trace has no control flow */
    bool no_tnt, no_return_compression;
    bool has_event_trace, has_power_events, has_ptwrite, has_fup_on_ptwrite;
    u8 mtc_period;                              /* an MTC holds the crystal clock's bits from this one up */
    u8 cyc_threshold;                           /* as in the config: a power of two */
    u8 psb_period;                              /* likewise */
    u32 tsc_ctc_numerator, tsc_ctc_denominator; /* TSC ticks to a crystal tick; both 0 if unknown */
    u32 max_non_turbo_ratio;                    /* 0 if unknown */
    enum switch_source switches;
    const char *filter_text; /* or NULL */
    VEC(struct address_filter) filters;
};

/* Never NULL. */
const struct trace_settings *recording_trace_settings(const struct recording *recording);
