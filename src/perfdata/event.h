/*
 * The events of a recording. An event is one thing that perf was asked to record, such as intel_pt//u or
 * cycles. Each record of the kernel's comes from one, whose settings decide which fields the record has.
 */
#pragma once

#include "base/types.h"

struct recording;

/* The kernel's numbers for its fixed kinds of event. */
enum event_type {
    EVENT_HARDWARE,
    EVENT_SOFTWARE,
    EVENT_TRACEPOINT,
    EVENT_CACHE,
    EVENT_RAW,
    EVENT_BREAKPOINT,
};

/* The bits of sample_type: which fields a sample has. */
enum sample_field {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_WEIGHT = 1 << 14,
    SAMPLE_DATA_SRC = 1 << 15,
    SAMPLE_IDENTIFIER = 1 << 16,
    SAMPLE_TRANSACTION = 1 << 17,
    SAMPLE_REGS_INTR = 1 << 18,
    SAMPLE_PHYS_ADDR = 1 << 19,
    SAMPLE_AUX = 1 << 20,
    SAMPLE_CGROUP = 1 << 21,
    SAMPLE_DATA_PAGE_SIZE = 1 << 22,
    SAMPLE_CODE_PAGE_SIZE = 1 << 23,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* Most fields are those of the kernel's struct perf_event_attr, under the same names. */
struct event {
    u32 index;        /* in the recording, from 0 */
    const char *name; /* as recorded, such as "cycles:u", or else built from the attr; never NULL */

    u32 type; /* enum event_type, or the number of a PMU */
    u64 config;
    u64 period; /* or samples a second, if is_frequency */
    u64 sample_type, read_format, branch_sample_type;
    u64 sample_regs_user, sample_regs_intr;
    u32 aux_sample_size;
    u32 aux_action; /* not 0 if it starts paused, or pauses or resumes the trace */
    i32 clockid;    /* if use_clockid */
    bool is_frequency, inherit, sample_id_all, use_clockid;
    bool exclude_user, exclude_kernel;
    bool aux_output;                     /* its samples are PEBS blocks in the trace */
    bool tracks_tasks;                   /* mappings, names, forks and exits come from it */
    bool context_switch;                 /* switch records come from it */
    const struct tracepoint *tracepoint; /* its format (tracepoint.h), or NULL */
    u64 sample_count;
};

size_t recording_event_count(const struct recording *recording);
const struct event *recording_event(const struct recording *recording, size_t index);

/*
 * A PEBS sample within the trace names a hardware counter. This is the event that the counter stood for in
 * stream `idx` at a moment, by the AUX_OUTPUT_HW_ID records; without any, the first event with aux_output.
 * NULL if there is none.
 */
const struct event *recording_pebs_event(const struct recording *recording, u32 idx, u32 counter, u64 moment);
