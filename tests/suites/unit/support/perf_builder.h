/*
 * Builds small perf.data files, with the kernel's own header as the source of layouts and numbers.
 *
 *     struct perf_builder perf = {0};
 *     perf_begin_pt(&perf, (struct perf_trace){.is_per_cpu = true, .is_timed = true, .config = PERF_PT_TSC});
 *     perf_at(&perf, 1000, 0, 10, 10);
 *     perf_add_comm(&perf, "demo", true);
 *     perf_add_trace(&perf, packets, sizeof packets, 0);
 *     struct recording *recording = perf_open(&perf);
 *     ...
 *     recording_close(recording);
 *     perf_free(&perf);
 */
#pragma once

#include "base/vec.h"
#include "perfdata/recording.h"

#include <linux/perf_event.h>

typedef VEC(u8) perf_bytes;

void perf_put(perf_bytes *bytes, const void *data, size_t size);
void perf_put_u32(perf_bytes *bytes, u32 value);
void perf_put_u64(perf_bytes *bytes, u64 value);
/* With its NUL, and then zeros up to a multiple of 8 bytes. */
void perf_put_text(perf_bytes *bytes, const char *text);
/* As features hold strings. */
void perf_put_sized_text(perf_bytes *bytes, const char *text);

/* Arguments for a pointer and a size: perf_add_record(&perf, type, 0, PERF_WORDS(1, 2, 3)). */
#define PERF_WORDS(...) (const u64[]){__VA_ARGS__}, sizeof((const u64[]){__VA_ARGS__})
#define PERF_PAIR(low, high) ((u64)(u32)(low) | (u64)(u32)(high) << 32)

enum { PERF_RINGS = 4, PERF_TRACE_PMU = 8, PERF_FEATURES = 32, PERF_SCHED_SWITCH_ID = 316 };
enum {
    PERF_PT_CYC = 1 << 1,
    PERF_PT_MTC = 1 << 9,
    PERF_PT_TSC = 1 << 10,
    PERF_PT_NORETCOMP = 1 << 11,
    PERF_PT_MTC_PERIOD_SHIFT = 14,
};

struct perf_builder_event {
    struct perf_event_attr attr;
    const char *name;
};

/* Zero is an empty one. */
struct perf_builder {
    bool is_pipe;
    u32 attr_size; /* 0 for the kernel header's */
    VEC(struct perf_builder_event) events;
    perf_bytes data, features[PERF_FEATURES];
    u64 aux_offsets[PERF_RINGS];
    perf_bytes file; /* made by perf_finish() */

    /* The origin of the records that follow. */
    size_t event;
    u32 ring;
    u64 time_ns;
    i32 cpu, pid, tid;
    bool is_made_up;
    bool is_per_cpu;
};

/* Returns its index. `name` may be NULL. */
size_t perf_add_event(struct perf_builder *perf, const char *name, struct perf_event_attr attr);

static inline u64 perf_id(size_t event, u32 ring)
{
    return 100 * (event + 1) + ring;
}

struct perf_trace {
    bool is_per_cpu, is_timed, is_snapshot;
    u64 config;
    u64 switches; /* have_sched_switch */
    const char *filter;
};

/*
 * These add the trace event, which also tracks tasks, then ID_INDEX and AUXTRACE_INFO. Ring n is CPU n's if
 * the trace is per CPU. Perf time equals the TSC, TSC:CTC is 4:1, and the non-turbo ratio is 20.
 */
void perf_begin_pt(struct perf_builder *perf, struct perf_trace trace);
void perf_begin_bts(struct perf_builder *perf, struct perf_trace trace);
/* For all events so far. With `guest_pid` above 0, the last event's ids are that guest's, a vCPU a ring. */
void perf_add_id_index(struct perf_builder *perf, i32 guest_pid);

/* Sets the origin. In a per-CPU trace the ring follows the CPU; otherwise set `ring` yourself. */
void perf_at(struct perf_builder *perf, u64 time_ns, i32 cpu, i32 pid, i32 tid);
/* What follows is made up by perf for the state before the start, until the next perf_at(). */
void perf_before_start(struct perf_builder *perf, i32 pid, i32 tid);

/* Appends the origin if the type has one. */
void perf_add_record(struct perf_builder *perf, u32 type, u16 misc, const void *body, size_t size);

void perf_add_comm(struct perf_builder *perf, const char *name, bool is_exec);
/* An executable MMAP2. `build_id` is 20 bytes, or NULL. */
void perf_add_mmap(struct perf_builder *perf, u64 start, u64 size, u64 offset, const char *path,
                   const u8 *build_id);
/* An MMAP of pid -1. */
void perf_add_kernel_mmap(struct perf_builder *perf, u64 start, u64 size, u64 offset, const char *path);
void perf_add_fork(struct perf_builder *perf, i32 child_pid, i32 child_tid);
void perf_add_exit(struct perf_builder *perf);
void perf_add_itrace_start(struct perf_builder *perf);
/* `misc` holds PERF_RECORD_MISC_SWITCH_OUT and the like. */
void perf_add_switch(struct perf_builder *perf, u16 misc);
void perf_add_wide_switch(struct perf_builder *perf, u16 misc, i32 other_pid, i32 other_tid);
void perf_add_ksymbol(struct perf_builder *perf, u64 address, u32 size, u16 type, u16 flags,
                      const char *name);
void perf_add_text_poke(struct perf_builder *perf, u64 address, const void *old_bytes, u16 old_size,
                        const void *new_bytes, u16 new_size);

/* Writes the fields up to the period (1; the address is ~ip) as the event selects them, then `rest`. */
void perf_add_sample(struct perf_builder *perf, u64 ip, const void *rest, size_t rest_size);
/* Adds a sched:sched_switch event with its format, and returns its index. */
size_t perf_add_sched_switch_event(struct perf_builder *perf);
/* A sample of that event, in which the origin's thread goes out. */
void perf_add_sched_switch(struct perf_builder *perf, size_t event, u64 state, i32 next_tid,
                           const char *next_comm);
/* The TRACING_DATA feature, for one tracepoint with this tracefs format. */
void perf_set_tracing_data(struct perf_builder *perf, const char *system, const char *format);

void perf_add_aux(struct perf_builder *perf, u64 offset, u64 size, u64 flags);
/* Pads the data as perf does. Its reference TSC is the origin's time. */
void perf_add_auxtrace(struct perf_builder *perf, u64 offset, const void *data, size_t size);
/* Both of the above, at the ring's next offset. */
void perf_add_trace(struct perf_builder *perf, const void *data, size_t size, u64 aux_flags);

/* `misc` is the CPU mode, and `build_id` 20 bytes. */
void perf_add_build_id(struct perf_builder *perf, const char *path, const u8 *build_id, u16 misc, i32 pid);

/* Each of these lays the file out anew in `file`; a recording from perf_open() points into that. */
void perf_finish(struct perf_builder *perf);
struct recording *perf_open(struct perf_builder *perf);
void perf_write(struct perf_builder *perf, const char *path);
void perf_free(struct perf_builder *perf);
