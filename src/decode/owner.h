/*
 * An owner says whose samples a run holds: a thread, under the names that it had then, on one CPU. Each
 * decoded piece has a list of its own, so workers need no lock, and a run refers to an owner by its index.
 */
#pragma once

#include "plan/setup.h"

struct owner {
    struct thread *thread;
    struct comm *comm;    /* the thread's own name; or NULL */
    struct comm *command; /* see command_of() */
    u64 last_exec;    /* the moment when the thread last called exec, or 0; frames from before it are gone */
    i32 cpu;          /* -1 if unknown */
    bool is_selected; /* by --cpu, --pid, --tid and --comms */
};

typedef VEC(struct owner) owner_list;

/*
 * The index of the owner for a thread at a moment. It is added unless it is the last one, so the list may
 * hold one many times. `*until` is set to the moment at which the thread's name changes.
 */
u32 owners_add(owner_list *owners, const struct setup *setup, struct thread *thread, i32 cpu, u64 moment,
               u64 *until);

/* The name that the thread's process was started under, which perf's exporter gives its samples; or NULL. */
struct comm *command_of(const struct thread *thread, u64 moment);
