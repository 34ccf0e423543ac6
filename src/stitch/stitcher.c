#include "stitch/stitcher.h"

#include "calls/pairing.h"
#include "calls/rules.h"
#include "decode/sampler.h"
#include "perfdata/recording.h"
#include "plan/plan.h"
#include "stitch/merge.h"
#include "stitch/seam.h"

/* Work is counted in samples. A batch is a few hundred kB of pages, or a few dozen pieces however empty. */
enum { BATCH_WORK = 48 << 10, LEAST_WORK_OF_PIECE = 1024 };

/* What each of the pool's threads keeps from job to job. */
struct worker {
    void *decoder_cache;
    struct pairer pairer;
    packing_buffer packing;
};

/* What each stream's last piece leaves to its next. */
struct stream_state {
    struct seam seam;
    struct sampler_state sampler;
};

/* The pieces are submitted and then activated in the plan's order. An active one is being merged, or done. */
struct job_queue {
    struct job **waiting; /* a ring, of those that are submitted but not active */
    size_t capacity, submitted, activated;
    heap merging; /* see job_place() */
    VEC(struct job *) spare;
};

struct stitcher {
    struct setup setup;
    struct plan plan;
    problem_list problems; /* those of the setup and the plan */

    struct pool *pool;
    struct worker *workers;
    struct stream_state *streams;
    struct job_queue jobs;

    struct ids ids;
    struct call_paths paths;
    struct thread_stacks stacks;
    struct losses losses;
    struct merger merger;
    struct stitch_progress progress;
    bool is_finished;

    struct packed_frames *packed; /* for each piece */
    struct spill *spill;          /* holds those and the threads' logs, until the calls have been read */
    bool has_read_calls;
    struct task closing_spill;
};

/* ---- Jobs ---- */

/* The sampler takes a stream's pieces in order, so then the main thread has to do the pairing after it. */
static bool waits_for_sampler(const struct job *job)
{
    return job->piece->stream && sampler_is_wanted(&job->stitcher->setup);
}

static void run_job(struct task *task, unsigned worker_number)
{
    struct job *job = CONTAINER_OF(task, struct job, task);
    const struct setup *setup = &job->stitcher->setup;
    struct worker *worker = &job->stitcher->workers[worker_number];
    decode_piece(&job->paired.decoded, job->piece, setup, &worker->decoder_cache);
    if (!waits_for_sampler(job))
        pairer_pair(&worker->pairer, &job->paired, setup);

    job->owners.count = job->next_run = job->next_step = job->next_detail = 0;
    job->stepped = (struct tally){0};
    while (job->owners.count < job->paired.decoded.owners.count)
        VEC_PUSH(&job->owners, (struct known_owner){0});
}

static void submit_jobs(struct stitcher *stitcher)
{
    struct job_queue *jobs = &stitcher->jobs;
    while (jobs->submitted < min_u64(jobs->activated + jobs->capacity, stitcher->plan.pieces.count)) {
        struct job *job =
            jobs->spare.count ? jobs->spare.items[--jobs->spare.count] : mem_zalloc(1, sizeof *job);
        job->stitcher = stitcher;
        job->piece = &stitcher->plan.pieces.items[jobs->submitted];
        jobs->waiting[jobs->submitted++ % jobs->capacity] = job;
        pool_submit(stitcher->pool, &job->task, run_job);
    }
}

static void free_spare_jobs(struct job_queue *jobs)
{
    VEC_EACH (job, &jobs->spare) {
        paired_piece_free(&(*job)->paired);
        VEC_FREE(&(*job)->owners);
        free(*job);
    }
    VEC_FREE(&jobs->spare);
}

/* ---- Opening and closing ---- */

struct stitcher *stitcher_open(const struct stitcher_options *options)
{
    struct stitcher *stitcher = mem_zalloc(1, sizeof *stitcher);
    struct setup *setup = &stitcher->setup;
    struct plan *plan = &stitcher->plan;
    setup_init(setup, options->recording, options->timeline, options->selection,
               graph_new(rules_classify_edge));
    setup_add_problems(setup, &stitcher->problems);
    plan_make(plan, setup, options->pool, options->piece_size, &stitcher->problems);

    stitcher->pool = options->pool;
    stitcher->spill = spill_open(options->scratch_directory);
    stitcher->workers = mem_zalloc(pool_jobs(options->pool), sizeof *stitcher->workers);
    stitcher->streams = mem_zalloc(plan->stream_count, sizeof *stitcher->streams);
    stitcher->packed = mem_zalloc(plan->pieces.count, sizeof *stitcher->packed);
    /* One piece for each thread to work on, and one more for each but the main thread to go on with. */
    stitcher->jobs.capacity = 2 * (size_t)pool_jobs(options->pool) - 1;
    stitcher->jobs.waiting = mem_zalloc(stitcher->jobs.capacity, sizeof(struct job *));

    call_paths_init(&stitcher->paths, setup->graph, &stitcher->ids);
    thread_stacks_init(&stitcher->stacks, setup, stitcher->spill);
    stitcher->losses = (struct losses){.setup = setup, .ids = &stitcher->ids, .stacks = &stitcher->stacks};
    stitcher->merger = (struct merger){.setup = setup,
                                       .ids = &stitcher->ids,
                                       .paths = &stitcher->paths,
                                       .stacks = &stitcher->stacks,
                                       .losses = &stitcher->losses,
                                       .progress = &stitcher->progress,
                                       .to_skip = options->selection->itrace.skip};
    stitcher->progress.bytes = plan->size;
    ids_add_machine(&stitcher->ids, timeline_host(setup->timeline));
    VEC_EACH (spot, &plan->blind_spots)
        thread_stacks_miss_turns(&stitcher->stacks, spot->cpu, 0, spot->until);
    submit_jobs(stitcher);
    return stitcher;
}

void stitcher_close(struct stitcher *stitcher)
{
    free_spare_jobs(&stitcher->jobs);
    free(stitcher->jobs.waiting);
    VEC_FREE(&stitcher->jobs.merging);
    for (unsigned i = 0; i < pool_jobs(stitcher->pool); i++) {
        free(stitcher->workers[i].decoder_cache);
        pairer_free(&stitcher->workers[i].pairer);
        VEC_FREE(&stitcher->workers[i].packing);
    }
    free(stitcher->workers);
    for (size_t i = 0; i < stitcher->plan.stream_count; i++)
        sampler_state_free(&stitcher->streams[i].sampler);
    free(stitcher->streams);
    free(stitcher->packed);
    merger_free(&stitcher->merger);
    losses_free(&stitcher->losses);
    thread_stacks_free(&stitcher->stacks);
    call_paths_free(&stitcher->paths);
    ids_free(&stitcher->ids);
    pool_wait(stitcher->pool, &stitcher->closing_spill);
    problem_list_free(&stitcher->problems);
    plan_free(&stitcher->plan);
    graph_free(stitcher->setup.graph);
    setup_free(&stitcher->setup);
    free(stitcher);
}

/* ---- Activating a piece ---- */

/* The pool's first thread is the main one, and it is in no task while it is here. */
static struct pairer *main_pairer(struct stitcher *stitcher)
{
    return &stitcher->workers[0].pairer;
}

/* Pairing has counted the piece's first branch as it was before it was mended. */
static void recount_first_branch(struct stitcher *stitcher, struct job *job,
                                 const struct mended_branch *mended)
{
    struct paired_piece *paired = &job->paired;
    if (paired->first_branch != mended->sample)
        return; /* it is not selected */
    struct paired_run *run = paired->runs.items;
    pairer_recount(main_pairer(stitcher), mended->old, mended->edge);
    ids_add_edge(&stitcher->ids, mended->edge, job_owner(job, run->owner)->thread->machine);
    /* Starting below zero gives the difference to the first step, which is that branch. */
    job->stepped.instructions -= mended->edge->instructions - mended->old->instructions;
    job->stepped.cycles -= mended->cycles;
    if (paired_piece_row_of(paired, mended->sample) != NO_ROW)
        paired->rows[paired_piece_row_of(paired, mended->sample)] = mended->edge;
    if (!run->is_dropped && paired_piece_row_of(paired, 0) != NO_ROW)
        run->cycles += mended->cycles;
}

/* The work on a piece of trace that needs the stream's piece before. */
static void join_to_stream(struct stitcher *stitcher, struct job *job)
{
    struct stream_state *stream = &stitcher->streams[job->piece->stream->index];
    struct trace_output *output = &job->paired.decoded.output;
    struct mended_branch mended = seam_close(&stream->seam, &job->paired.decoded, stitcher->setup.graph);
    if (waits_for_sampler(job)) {
        output->runs.items[0].cycles += mended.cycles;
        sampler_add_samples(&stream->sampler, &stitcher->setup, output);
        pairer_pair(main_pairer(stitcher), &job->paired, &stitcher->setup);
    } else if (mended.edge) {
        recount_first_branch(stitcher, job, &mended);
    }
    stitcher->progress.bytes_done += job->piece->size;
}

static void activate_next(struct stitcher *stitcher, struct sample_batch *batch)
{
    struct job_queue *jobs = &stitcher->jobs;
    submit_jobs(stitcher);
    struct job *job = jobs->waiting[jobs->activated++ % jobs->capacity];
    pool_wait(stitcher->pool, &job->task);
    /* A lone thread decodes the next piece only when it needs it, while this one is still in its cache. */
    if (jobs->capacity > 1)
        submit_jobs(stitcher);
    if (job->piece->stream)
        join_to_stream(stitcher, job);
    VEC_EACH (use, &job->paired.new_edges)
        ids_add_edge(&stitcher->ids, use->edge, job_owner(job, use->owner)->thread->machine);
    if (job->paired.runs.count)
        heap_push(&jobs->merging, job_place(job));
    else
        VEC_PUSH(&batch->finished, job);
}

/* ---- Batches ---- */

/* No run of a piece that is not active yet comes before this. */
static struct heap_entry horizon(const struct stitcher *stitcher)
{
    if (stitcher->jobs.activated == stitcher->plan.pieces.count)
        return (struct heap_entry){.key = UINT64_MAX, .tie = UINT64_MAX};
    const struct piece *next = &stitcher->plan.pieces.items[stitcher->jobs.activated];
    return (struct heap_entry){.key = next->earliest, .tie = next->rank};
}

/*
 * Merges the earliest job until another's turn comes. That is one of the two below it in the heap, if active.
 */
static size_t merge_earliest(struct stitcher *stitcher, size_t most_work, struct sample_batch *batch)
{
    heap *merging = &stitcher->jobs.merging;
    struct job *job = merging->items[0].item;
    struct heap_entry limit = horizon(stitcher);
    for (size_t i = 1; i < min_u64(merging->count, 3); i++)
        limit = heap_entry_less(merging->items[i], limit) ? merging->items[i] : limit;
    size_t work = merge_runs(&stitcher->merger, job, limit, most_work, batch);
    if (job->next_run < job->paired.runs.count) {
        heap_replace(merging, job_place(job));
    } else {
        heap_pop(merging);
        VEC_PUSH(&batch->finished, job);
    }
    return work;
}

static void finish(struct stitcher *stitcher, struct sample_batch *batch)
{
    thread_stacks_end_all(&stitcher->stacks);
    losses_add_problems(&stitcher->losses, recording_problems(stitcher->setup.recording), batch);
    losses_add_problems(&stitcher->losses, timeline_problems(stitcher->setup.timeline), batch);
    losses_add_problems(&stitcher->losses, &stitcher->problems, batch);
    stitcher->progress.frames = thread_stacks_frame_count(&stitcher->stacks);
    stitcher->is_finished = true;
}

bool stitcher_next_batch(struct stitcher *stitcher, struct sample_batch *batch)
{
    if (stitcher->is_finished)
        return false;
    const struct job_queue *jobs = &stitcher->jobs;
    batch->first_id = stitcher->progress.samples + 1;
    for (size_t work = 0; work < BATCH_WORK && !stitcher->is_finished;) {
        if (jobs->merging.count && heap_entry_less(jobs->merging.items[0], horizon(stitcher))) {
            work += merge_earliest(stitcher, BATCH_WORK - work, batch);
        } else if (jobs->activated < stitcher->plan.pieces.count) {
            activate_next(stitcher, batch);
            work += LEAST_WORK_OF_PIECE;
        } else {
            finish(stitcher, batch);
        }
    }
    batch->sample_count = stitcher->progress.samples + 1 - batch->first_id;
    batch->edge_ids = ids_of_edges(&stitcher->ids);
    batch->last_edge_id = (u32)stitcher->ids.edges.count;
    return true;
}

void stitcher_pack_frames(struct stitcher *stitcher, const struct sample_batch *batch, unsigned worker)
{
    VEC_EACH (job, &batch->finished)
        stitcher->packed[(*job)->piece->number] =
            packed_frames_write(&(*job)->paired, &stitcher->workers[worker].packing, stitcher->spill);
}

void stitcher_recycle(struct stitcher *stitcher, struct sample_batch *batch)
{
    VEC_EACH (job, &batch->finished)
        VEC_PUSH(&stitcher->jobs.spare, *job);
    batch->runs.count = batch->details.count = batch->errors.count = batch->finished.count = 0;
}

/* ---- Results ---- */

struct stitch_progress stitcher_progress(const struct stitcher *stitcher)
{
    struct stitch_progress progress = stitcher->progress;
    progress.scratch_bytes = stitcher->has_read_calls ? 0 : spill_reserve(stitcher->spill, 0);
    return progress;
}

const struct setup *stitcher_setup(const struct stitcher *stitcher)
{
    return &stitcher->setup;
}

struct ids *stitcher_ids(struct stitcher *stitcher)
{
    return &stitcher->ids;
}

struct call_paths *stitcher_call_paths(struct stitcher *stitcher)
{
    return &stitcher->paths;
}

u64 *stitcher_edge_counts(const struct stitcher *stitcher)
{
    const struct ids *ids = &stitcher->ids;
    u64 *counts = mem_zalloc(ids->edges.count, sizeof *counts);
    for (unsigned worker = 0; worker < pool_jobs(stitcher->pool); worker++)
        for (size_t i = 0; i < ids->edges.count; i++)
            counts[i] += pairer_count(&stitcher->workers[worker].pairer, ids->edges.items[i]);
    return counts;
}

struct call_rows *stitcher_open_calls(struct stitcher *stitcher)
{
    free_spare_jobs(&stitcher->jobs);
    return call_rows_open(&stitcher->stacks, stitcher->packed, stitcher->spill, &stitcher->paths);
}

static void close_spill(struct task *task, unsigned worker)
{
    (void)worker;
    spill_close(CONTAINER_OF(task, struct stitcher, closing_spill)->spill);
}

/* The kernel takes a while to drop a large file, and sorting the index needs the room. */
void stitcher_close_calls(struct stitcher *stitcher, struct call_rows *rows)
{
    call_rows_close(rows);
    stitcher->has_read_calls = true;
    pool_submit(stitcher->pool, &stitcher->closing_spill, close_spill);
}
