/*
 * Worker threads that begin tasks in the order of submission. The thread that opened the pool counts as one
 * of its `jobs`: it runs queued tasks whenever it has to wait, so with one job there is no other thread at
 * all.
 */
#pragma once

#include "base/types.h"

/* Embedded in the caller's own struct, which must outlive pool_wait(). */
struct task {
    /* `worker` is below pool_jobs(), and no two tasks have the same one at once: it can pick a buffer. */
    void (*run)(struct task *task, unsigned worker);
    struct task *next;
    _Atomic bool is_done;
};

/* It may get fewer threads than it asks for: see pool_jobs(). */
struct pool *pool_open(unsigned jobs);
/* Every task must have been waited for. */
void pool_close(struct pool *pool);
unsigned pool_jobs(const struct pool *pool);

/* Only the opening thread submits and waits, and never from within a task. */
void pool_submit(struct pool *pool, struct task *task, void (*run)(struct task *task, unsigned worker));
void pool_wait(struct pool *pool, struct task *task);
/* As pool_wait(), but returns early once it has run any one task, so that the caller can submit more. */
void pool_help(struct pool *pool, struct task *task);

/* Calls `run` for each index below `count`, in parallel, and waits for them all. */
void pool_for_each(struct pool *pool, size_t count, void (*run)(void *context, size_t index), void *context);

/* How long the opening thread has waited for tasks or run them. All its other time is serial work. */
u64 pool_waited_ns(const struct pool *pool);

/* For measuring how long something takes. It never goes back. */
u64 monotonic_ns(void);
