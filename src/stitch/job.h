/*
 * A piece on its way to the database. A worker decodes and pairs it; the main thread merges its runs, between
 * those of other pieces; a worker packs its frames; and then the job, with its memory, takes another piece.
 * One thread at a time has it.
 */
#pragma once

#include "base/pool.h"
#include "calls/thread_stacks.h"

/*
 * What the main thread has looked up for one of the piece's owners. All is 0 until its first run is merged.
 */
struct known_owner {
    struct thread_stack *stack;
    const struct comm_thread *comm_thread; /* NULL while all its runs were dropped, so that it gets no id */
    u32 context_id, context_state;         /* of its last run with rows */
};

struct job {
    struct task task;
    struct stitcher *stitcher;
    const struct piece *piece;
    struct paired_piece paired;

    /* How far it has been merged. */
    VEC(struct known_owner) owners; /* beside those of the decoded piece */
    size_t next_run, next_step, next_detail;
    struct tally stepped; /* the piece's tally at the last step taken */
};

static inline const struct owner *job_owner(const struct job *job, u32 owner)
{
    return &job->paired.decoded.owners.items[owner];
}

/* Its place among the jobs that are being merged, by its next run. */
static inline struct heap_entry job_place(struct job *job)
{
    return (struct heap_entry){
        .key = job->paired.runs.items[job->next_run].order, .tie = job->piece->rank, .item = job};
}
