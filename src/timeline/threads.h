/*
 * Every thread of the recording, with what happened to it over time. A tid can be used again, so it takes a
 * moment too to identify a thread.
 *
 * While the timeline is built, records come in order of moments and change the threads. Afterwards none
 * changes, but new ones are added under the timeline's lock: those that no record mentions, and those for
 * virtual CPUs.
 */
#pragma once

#include "base/hash.h"
#include "perfdata/sideband.h"
#include "timeline/types.h"

enum { TID_IDLE = 0, TID_UNKNOWN = -1 };

/* The name that a thread has from `comm.moment` on. */
struct name_change {
    struct comm comm;
    u64 last_exec; /* the moment of the thread's latest exec up to then, or 0 */
};

/* A time that a thread spent switched out. */
struct absence {
    u64 from, until;
    u64 earlier_ns; /* the total length of the thread's earlier absences */
};

/* The address space that a process has from a moment on. */
struct space_change {
    u64 from;
    struct space *space;
};

/*
 * A thread with its history; each list is in order of time. Every `struct thread` is the first member of one
 * of these. schedule.c fills in the absences and moves, and spaces.c the spaces.
 */
struct thread_history {
    struct thread thread;
    size_t index; /* in `all` of struct threads */
    bool has_exited;
    VEC(struct name_change) names;
    VEC(struct thread *) children; /* the processes that it forked */
    VEC(struct absence) absences;
    _Atomic size_t absences_passed;  /* by the last moment that was asked about; the next is mostly close */
    VEC(u64) moves;                  /* when it began a turn on another CPU than its last */
    const void *last_cpu;            /* while the timeline is built */
    VEC(struct space_change) spaces; /* only a process's leader has them */
    struct thread_history *vcpu_thread; /* see timeline_vcpu_thread(); NULL until that is called */
    struct thread_history *host_thread; /* if this is such a thread, the one that it was made for */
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

/*
 * The thread that has the tid now, made if there is none. If its pid was unknown, it takes that of `ids`. If
 * it has another pid, the tid has been used again, and a new thread begins.
 */
struct thread_history *threads_meet(struct threads *threads, struct thread_ids ids, u64 moment);

/* Returns the child. Its `parent` is set if it is a new process. */
struct thread_history *threads_fork(struct threads *threads, struct machine *machine,
                                    const struct sideband_task *task, u64 moment);

/* Gives the thread a name from the moment on. The name ends at a NUL or after `most` bytes. */
void threads_name(struct threads *threads, struct thread_history *history, const char *name, size_t most,
                  bool is_exec, u64 moment);

/* ---- Afterwards ---- */

/* The thread that had the tid at the moment; made if no record mentions the tid. */
struct thread_history *threads_find(struct threads *threads, struct thread_ids ids, u64 moment);
struct thread_history *threads_add_vcpu_thread(struct threads *threads, struct thread_history *host_thread,
                                               struct machine *guest, i32 vcpu);

/* As timeline_comm() and timeline_last_exec(). They need no lock. */
struct comm *threads_comm(const struct thread *thread, u64 moment, u64 *until);
u64 threads_last_exec(const struct thread *thread, u64 moment);
