/*
 * The plain types in which the timeline answers: machines, threads, their names, their turns on CPUs, and
 * code.
 *
 * A "moment" is a point on the side-band's clock: perf time in ns if the records carry time
 * (recording_is_timed), else the ordinal of a record in the file. Moment 0 is the state before the start.
 */
#pragma once

#include "image/types.h"
#include "perfdata/record.h"
#include "timeline/first_runs.h"

/* The host, which is the machine that was recorded, or a guest: a virtual machine that runs on it. */
struct machine {
    i32 pid;              /* -1 for the host; for a guest its hypervisor's, or 0 */
    const char *root_dir; /* the folder with a guest's files; or NULL */
};

/* A name that a thread took at some moment. The kernel calls it the "comm". */
struct comm {
    const char *name;
    struct thread *thread; /* the one that took the name */
    u64 moment;
    bool is_exec; /* it came with an exec */
};

/*
 * A thread. A tid that is used again makes a new one. Each CPU has its own idle thread (tid 0) and its own
 * unknown thread (tid -1).
 */
struct thread {
    struct machine *machine;
    i32 pid, tid;
    i32 vcpu;               /* the number of the virtual CPU, if from timeline_vcpu_thread(); else -1 */
    struct thread *process; /* the group's leader, which may be itself */
    struct thread *parent;  /* if it began as a new process within the recording, the thread that forked */
    u64 forked_at;          /* the moment of that */
};

/* A thread's time on a CPU, which lasts until that CPU's next turn. */
struct turn {
    /* The switch to it happened between these two moments. Neither falls from one turn to the next. */
    u64 earliest, latest;
    struct thread *thread; /* NULL for a thread that the recording does not follow */
};

enum { SWITCH_IS_OUT = 1, SWITCH_IS_PREEMPTED = 2 };

/*
 * One switch record or sched_switch sample. A switch can leave two records, outgoing and incoming, and as in
 * perf's exporter each is one of these.
 */
struct context_switch {
    struct machine *machine;
    u64 time_ns;
    struct thread *out, *in; /* NULL if the record does not tell */
    i32 cpu;
    u32 flags; /* SWITCH_IS_OUT if it is the outgoing record, and SWITCH_IS_PREEMPTED */
};

/* A position among the switches, for timeline_next_switch(). Zero is one that has read nothing. */
struct switch_reader {
    struct context_switch change; /* the last one read */
    size_t at;
};

/* The code at an address. The answer may be reused without asking again while from <= moment < until. */
struct code_lease {
    const struct region *region; /* NULL if nothing is mapped there */
    u64 from, until;
    struct build_choice *choice; /* that the region comes from (builds.h); or NULL */
};

/* Where to look for code. Each may be left zero. */
struct timeline_options {
    const char *symfs, *buildid_dir, *vmlinux, *kallsyms;
    const char *guest_kallsyms, *guest_vmlinux, *guest_mount;
    bool guest_code; /* guests run code that is mapped in their hypervisor's process, at the same addresses */
    bool use_debuginfod;
    struct pool *pool; /* to help with reading the records; may be NULL */
    /* Helps to put a jitdump on the recording's clock. */
    void (*scan_trace)(const struct recording *recording, struct first_runs *runs);
};
