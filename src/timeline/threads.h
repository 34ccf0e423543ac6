/*
 * The lives of threads and their names. While the timeline is built, records come in order of moments and
 * change them. Afterwards only threads that no record mentions are added, under the timeline's lock.
 */
#pragma once

#include "base/hash.h"
#include "perfdata/sideband.h"
#include "timeline/types.h"

enum { TID_IDLE = 0, TID_UNKNOWN = -1 };

struct name_change {
    struct comm comm;
    u64 last_exec;
};

/* A time that a thread spent switched out. */
struct absence {
    u64 from, until;
    u64 earlier_ns; /* the sum of those before it */
};

/* The address space that a process has from a moment on. */
struct space_change {
    u64 from;
    struct space *space;
};

/* Every `struct thread` is the start of one of these. */
struct thread_history {
    struct thread thread;
    size_t index; /* in `lives` */
    bool has_exited;
    VEC(struct name_change) names;
    VEC(struct thread *) children;
    VEC(struct absence) absences;
    VEC(struct space_change) spaces;    /* only a leader has them */
    struct thread_history *vcpu_thread; /* for the guest that it enters, once that was asked for */
    struct thread_history *host_thread; /* the reverse */
};

static inline struct thread_history *history_of(const struct thread *thread)
{
    return (struct thread_history *)thread;
}

/* How a record names a thread. */
struct thread_ids {
    struct machine *machine;
    i32 pid, tid, cpu;
};

/* Zero is an empty one. */
struct threads {
    struct arena arena;
    struct hash_set tids;
    VEC(struct thread_history *) all;
};

void threads_free(struct threads *threads);

/* ---- While building ---- */

/* The thread that has the ids now. It learns its pid from them; if it had another, the tid is in new use. */
struct thread_history *threads_meet(struct threads *threads, struct thread_ids ids, u64 moment);

/* Returns the child. Its `parent` is set if it is a new process. */
struct thread_history *threads_fork(struct threads *threads, struct machine *machine,
                                    const struct sideband_task *task, u64 moment);

/* The name ends at a NUL or after `most` bytes. */
void threads_name(struct threads *threads, struct thread_history *history, const char *name, size_t most,
                  bool is_exec, u64 moment);

/* ---- Afterwards ---- */

struct thread_history *threads_find(struct threads *threads, struct thread_ids ids, u64 moment);
struct thread_history *threads_add_vcpu_thread(struct threads *threads, struct thread_history *host_thread,
                                               struct machine *guest, i32 vcpu);

/* As timeline_comm() and timeline_last_exec(). They need no lock. */
struct comm *threads_comm(const struct thread *thread, u64 moment, u64 *until);
u64 threads_last_exec(const struct thread *thread, u64 moment);
