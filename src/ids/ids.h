/*
 * Gives ids to the things that rows refer to, in order of first use. Only the main thread numbers, and in the
 * order of the merged trace, so ids do not depend on the number of jobs. In each list, an id is its index
 * plus 1.
 */
#pragma once

#include "base/hash.h"
#include "timeline/timeline.h"
#include "trace/output.h"

/* A thread, with the command of its process. */
struct actor {
    struct thread *thread;
    struct comm *command; /* or NULL */
};

struct context {
    const struct actor *actor;
    i32 cpu;
    u32 state;
    u32 row_id;
};

/* What some rows of `errors` have in common. */
struct cause {
    enum problem_kind kind;
    char *message;
    const char *remedy; /* NULL for the usual one of its kind */
    u32 row_id;
    u64 count;
};

struct catalog_image {
    struct image *image;
    struct machine *machine; /* where it was first seen to run */
};

/* Zero is an empty one. */
struct catalog {
    VEC(const struct edge *) edges;
    VEC(struct symbol *) symbols;
    VEC(struct catalog_image) images;
    VEC(struct machine *) machines;
    VEC(struct thread *) threads;
    VEC(struct comm *) comms;
    VEC(const struct actor *) actors;
    VEC(const struct context *) contexts;
    VEC(struct cause *) causes;
    VEC(u32) events;    /* enum trace_event */
    VEC(u32) event_ids; /* by enum trace_event; 0 if unused */

    struct hash_set actor_set, context_set, cause_set;
    struct arena arena;
};

void catalog_free(struct catalog *catalog);

/* Each returns the id, which is 0 for NULL, and numbers whatever its row refers to. */
u32 catalog_machine(struct catalog *catalog, struct machine *machine);
u32 catalog_thread(struct catalog *catalog, struct thread *thread);
u32 catalog_image(struct catalog *catalog, struct image *image, struct machine *machine);
u32 catalog_symbol(struct catalog *catalog, struct symbol *symbol, struct machine *machine);
void catalog_edge(struct catalog *catalog, const struct edge *edge, struct machine *machine);

const struct actor *catalog_actor(struct catalog *catalog, struct thread *thread, struct comm *command);
u32 catalog_context(struct catalog *catalog, const struct actor *actor, i32 cpu, u32 state);

/* The message is copied. */
struct cause *catalog_cause(struct catalog *catalog, enum problem_kind kind, const char *message,
                            const char *remedy);

/* The name that the thread's process was started under, which is what perf's exporter gives its samples. */
struct comm *command_of(const struct thread *thread, u64 moment);
