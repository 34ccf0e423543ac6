/*
 * What the side-band records say: which thread ran on which CPU, and what code was at which address, each
 * with the moments (types.h) for which it held. The side-band is all that a recording holds besides trace and
 * samples.
 *
 * The timeline is built once, before decoding, so that any thread can ask about any moment in any order.
 * After that every function here but timeline_free() is thread-safe, and what it returns lives as long as the
 * timeline.
 */
#pragma once

#include "image/image.h"
#include "timeline/types.h"

/*
 * The recording and the options' strings must outlive the timeline. Of the files with code, only jitdumps are
 * read now.
 */
struct timeline *timeline_build(const struct recording *recording, const struct timeline_options *options);
void timeline_free(struct timeline *timeline);

/*
 * Damage in records and companion files. Loading an image can add to it, so ask when decoding is over.
 * The order does not depend on which thread loaded what.
 */
const problem_list *timeline_problems(struct timeline *timeline);

/* Every image that a record maps as code, in a fixed order. image_load() tells whether it can be found. */
struct image *const *timeline_images(struct timeline *timeline, size_t *count);

/*
 * The files that may be any of several builds (builds.h). They are tried on the trace, if at all, before any
 * other decoding; and then timeline_settle_builds() must be called.
 */
struct build_choice *const *timeline_build_choices(struct timeline *timeline, size_t *count);
void timeline_settle_builds(struct timeline *timeline);

/* ---- Threads ---- */

/* The machine on which the recording was made, and which runs any guests. */
struct machine *timeline_host(struct timeline *timeline);
/* The guest that this hypervisor process runs. Never NULL. */
struct machine *timeline_guest(struct timeline *timeline, i32 hypervisor_pid);

/*
 * Never NULL: a tid that no record mentions gets a thread. `pid` may be -1 for unknown. `cpu` picks among
 * idle threads and unknown threads, and may be -1.
 */
struct thread *timeline_thread(struct timeline *timeline, struct machine *machine, i32 pid, i32 tid, i32 cpu,
                               u64 moment);

/*
 * The thread's name at the moment, and in `until` when that changes. Its first name also holds for all time
 * before. NULL if it never has one.
 */
struct comm *timeline_comm(const struct thread *thread, u64 moment, u64 *until);

/* The moment of the thread's latest exec up to `moment`, or 0. */
u64 timeline_last_exec(const struct thread *thread, u64 moment);

/* The processes that the thread forked, in order of `forked_at`. */
struct thread *const *timeline_children(const struct thread *thread, size_t *count);

/*
 * A made-up thread for whatever runs in the guest while this thread of the host runs one of its virtual CPUs.
 * It has the host thread's pid and tid, but its `machine` is the guest. If the guest's side-band was merged
 * in, timeline_turns(machine, vcpu) has the real threads.
 */
struct thread *timeline_vcpu_thread(struct timeline *timeline, struct thread *host_thread);

/* ---- Scheduling ---- */

/*
 * The turns on one CPU, in order. They come from ITRACE_START and the switch records, or from sched_switch
 * samples if there are no switch records.
 */
const struct turn *timeline_turns(struct timeline *timeline, const struct machine *machine, i32 cpu,
                                  size_t *count);

/* Moves the reader on to the next switch in order of time. False if there is none. Not during decoding. */
bool timeline_next_switch(struct timeline *timeline, struct switch_reader *reader);

/*
 * How much of the time between two moments the thread was switched out, from its outgoing to its incoming
 * record; 0 if the records have no time.
 */
u64 timeline_off_cpu_ns(const struct thread *thread, u64 from, u64 to);

/* Stands for the thread's stay on one CPU at a moment. It changes when the thread runs on another. */
const void *timeline_stay(const struct thread *thread, u64 moment);

/* ---- Code ---- */

/*
 * What the thread had at an address, user or kernel, with the image loaded. `until` is the next moment at
 * which the answer for this address changes, or MOMENT_NEVER; the region's whole range is good until then.
 * So asking again at `until` finds a mapping that is yet to be made.
 *
 * Take code from the region, not its image: a patch has bytes of its own, even where the image has none. And
 * a mapping may reach past the end of its file, where there are no bytes though the image has no problem.
 */
struct code_lease timeline_code(struct timeline *timeline, const struct thread *thread, u64 address,
                                u64 moment);
