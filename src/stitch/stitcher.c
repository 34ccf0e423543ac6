#include "stitch/stitcher.h"

#include "calls/pairing.h"
#include "calls/rules.h"
#include "decode/build_trials.h"
#include "decode/sampler.h"
#include "perfdata/recording.h"
#include "plan/plan.h"
#include "stitch/ends.h"
#include "stitch/merge.h"
#include "stitch/seam.h"

/* Work is counted in samples. A batch is a few hundred kB of pages, or a few dozen pieces however empty. */
enum { BATCH_WORK = 48 << 10, LEAST_WORK_OF_PIECE = 1024 };

/* What each of the pool's threads keeps from piece to piece. */
struct worker {
    struct decode_workspace workspace;
    u64 era_number;              /* of the workspace */
    struct trace_output buffers; /* see ends.h */
    packing_buffer packing;
};

/* What each stream's last piece leaves to its next. */
struct stream_state {
    struct seam seam;
    struct sampler_state sampler;
    struct open_interval interval;
};

/* The pieces are submitted and then activated in the plan's order. An active one is being merged, or done. */
struct slot_queue {
    struct piece_slot **waiting; /* a ring, of those that are submitted but not active */
    size_t capacity, submitted, activated;
    heap merging; /* see slot_place() */
    VEC(struct piece_slot *) spare;
};

struct stitcher {
    struct setup setup;
    struct plan plan;
    problem_list problems; /* those of the setup and the plan */

    struct pool *pool;
    struct worker *workers;
    struct eras eras;
    bool finds_paces;
    struct stream_state *streams;
    struct slot_queue slots;

    struct ids ids;
    struct call_paths paths;
    struct thread_stacks stacks;
    struct losses losses;
    struct merger merger;
    bool is_finished;

    struct packed_piece *packed; /* for each piece */
    struct spill *spill;         /* holds those and the threads' logs, until the calls have been read */
    bool has_read_calls;
    struct task closing_spill;
};

/* ---- Slots ---- */

/* The sampler takes a stream's pieces in order, so then the main thread has to do the pairing after it. */
static bool waits_for_sampler(const struct piece_slot *slot)
{
    return slot->piece->stream && sampler_is_wanted(&slot->stitcher->setup);
}

/* `pairer` is its number in the era. */
static void pair_slot(struct piece_slot *slot, unsigned pairer, struct worker *worker)
{
    struct stitcher *stitcher = slot->stitcher;
    const struct setup *setup = &stitcher->setup;
    pairer_pair(&slot->era->pairers[pairer], &slot->paired, setup);
    if (setup->is_survey)
        stitcher->packed[slot->piece->number].sums = packed_sums_write(
            &slot->era->pairers[pairer].sums, &slot->paired, &worker->packing, stitcher->spill);
    slot->needs_paces =
        stitcher->finds_paces && paces_add_inner(&slot->era->pacers[pairer], &slot->paired, setup);
}

/* The pool runs tasks in order, so each pairer gets its pieces in order. */
static void decode_and_pair(struct piece_slot *slot, unsigned worker_number)
{
    struct stitcher *stitcher = slot->stitcher;
    struct worker *worker = &stitcher->workers[worker_number];
    struct trace_output *output = &slot->paired.decoded.output;
    ends_swap_buffers(output, &worker->buffers);
    decode_piece(&slot->paired.decoded, slot->piece, &stitcher->setup, slot->era->graph, &worker->workspace);
    pair_slot(slot, worker_number, worker);
    ends_swap_buffers(output, &worker->buffers);
    ends_copy(output, &worker->buffers, stitcher->finds_paces);
}

static void work_on_slot(struct task *task, unsigned worker_number)
{
    struct piece_slot *slot = CONTAINER_OF(task, struct piece_slot, task);
    const struct setup *setup = &slot->stitcher->setup;
    struct worker *worker = &slot->stitcher->workers[worker_number];
    if (worker->era_number != slot->era->number)
        decode_workspace_free(&worker->workspace);
    worker->era_number = slot->era->number;
    if (waits_for_sampler(slot))
        decode_piece(&slot->paired.decoded, slot->piece, setup, slot->era->graph, &worker->workspace);
    else
        decode_and_pair(slot, worker_number);

    slot->owners.count = slot->next_run = slot->next_step = slot->next_detail = 0;
    slot->stepped = (struct tally){0};
    while (slot->owners.count < slot->paired.decoded.owners.count)
        VEC_PUSH(&slot->owners, (struct known_owner){0});
}

static void submit_pieces(struct stitcher *stitcher)
{
    struct slot_queue *slots = &stitcher->slots;
    while (slots->submitted < min_u64(slots->activated + slots->capacity, stitcher->plan.pieces.count)) {
        struct piece_slot *slot =
            slots->spare.count ? slots->spare.items[--slots->spare.count] : mem_zalloc(1, sizeof *slot);
        slot->stitcher = stitcher;
        slot->era = eras_enter(&stitcher->eras);
        slot->piece = &stitcher->plan.pieces.items[slots->submitted];
        slots->waiting[slots->submitted++ % slots->capacity] = slot;
        pool_submit(stitcher->pool, &slot->task, work_on_slot);
    }
}

static void free_spare_slots(struct slot_queue *slots)
{
    VEC_EACH (slot, &slots->spare) {
        paired_piece_free(&(*slot)->paired);
        VEC_FREE(&(*slot)->owners);
        free(*slot);
    }
    VEC_FREE(&slots->spare);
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
    build_trials_run(setup, &plan->pieces, options->pool);

    stitcher->pool = options->pool;
    stitcher->finds_paces = options->wants_paces && setup->shows_time && setup->follows_calls;
    stitcher->spill = spill_open(options->scratch_directory);
    stitcher->workers = mem_zalloc(pool_jobs(options->pool), sizeof *stitcher->workers);
    stitcher->streams = mem_zalloc(plan->stream_count, sizeof *stitcher->streams);
    stitcher->packed = mem_zalloc(plan->pieces.count, sizeof *stitcher->packed);
    /*
     * One piece for each thread to work on, and one more for each but the main thread to go on with. A survey
     * leaves little in a slot, so there the others can go on for longer while one is held up.
     */
    size_t spare_pieces = setup->is_survey && !sampler_is_wanted(setup) ? 8 : 1;
    stitcher->slots.capacity = pool_jobs(options->pool) + spare_pieces * (pool_jobs(options->pool) - 1);
    stitcher->slots.waiting = mem_zalloc(stitcher->slots.capacity, sizeof(struct piece_slot *));

    stitcher->ids.sites.graph = setup->graph;
    eras_open(&stitcher->eras, &stitcher->ids.sites, pool_jobs(options->pool));
    call_paths_init(&stitcher->paths, setup->graph, &stitcher->ids);
    thread_stacks_init(&stitcher->stacks, setup, stitcher->spill, options->pool);
    stitcher->losses = (struct losses){.setup = setup, .ids = &stitcher->ids, .stacks = &stitcher->stacks};
    stitcher->merger = (struct merger){.setup = setup,
                                       .ids = &stitcher->ids,
                                       .paths = &stitcher->paths,
                                       .stacks = &stitcher->stacks,
                                       .losses = &stitcher->losses,
                                       .to_skip = options->selection->itrace.skip};
    stitcher->merger.progress.bytes = plan->size;
    ids_add_machine(&stitcher->ids, timeline_host(setup->timeline));
    VEC_EACH (spot, &plan->blind_spots)
        thread_stacks_miss_turns(&stitcher->stacks, spot->cpu, 0, spot->until);
    submit_pieces(stitcher);
    return stitcher;
}

void stitcher_close(struct stitcher *stitcher)
{
    free_spare_slots(&stitcher->slots);
    free(stitcher->slots.waiting);
    VEC_FREE(&stitcher->slots.merging);
    for (unsigned i = 0; i < pool_jobs(stitcher->pool); i++) {
        decode_workspace_free(&stitcher->workers[i].workspace);
        output_free(&stitcher->workers[i].buffers);
        VEC_FREE(&stitcher->workers[i].packing);
    }
    free(stitcher->workers);
    eras_close(&stitcher->eras);
    for (size_t i = 0; i < stitcher->plan.stream_count; i++) {
        sampler_state_free(&stitcher->streams[i].sampler);
        open_interval_free(&stitcher->streams[i].interval);
    }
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

/* Pairing has counted the piece's first branch as it was before it was mended. */
static void recount_first_branch(struct stitcher *stitcher, struct piece_slot *slot,
                                 const struct mended_branch *mended)
{
    struct paired_piece *paired = &slot->paired;
    if (paired->first_branch != mended->sample)
        return; /* it is not selected */
    struct paired_run *run = paired->runs.items;
    while (run->hole)
        run++;
    pairer_recount(era_serial_pairer(&stitcher->eras, slot->era), mended->old, mended->edge);
    ids_add_edge(&stitcher->ids, slot->era->ids, mended->edge, slot_owner(slot, run->owner)->thread->machine);
    /*
     * A step's tally is its difference from `stepped`, and the first step is that branch. So letting
     * `stepped` wrap below zero adds the mended instructions and cycles to it.
     */
    slot->stepped.instructions -= mended->edge->instructions - mended->old->instructions;
    slot->stepped.cycles -= mended->cycles;
    for (size_t i = 0; i < paired->steps.count && paired->steps.items[i].place.sample <= mended->sample; i++)
        if (paired->steps.items[i].place.sample == mended->sample)
            paired->steps.items[i].edge = mended->edge;
    if (paired_piece_row_of(paired, mended->sample) != NO_ROW)
        paired->rows.items[paired_piece_row_of(paired, mended->sample)] = mended->edge->index;
    if (!run->is_dropped && paired_piece_row_of(paired, 0) != NO_ROW)
        run->cycles += mended->cycles;
}

/* The work on a piece of trace that needs the stream's piece before. */
static void join_to_stream(struct stitcher *stitcher, struct piece_slot *slot)
{
    struct stream_state *stream = &stitcher->streams[slot->piece->stream->index];
    struct trace_output *output = &slot->paired.decoded.output;
    struct mended_branch mended = seam_close(&stream->seam, &slot->paired.decoded, stitcher->setup.graph);
    if (waits_for_sampler(slot)) {
        output->runs.items[0].cycles += mended.cycles;
        sampler_add_samples(&stream->sampler, &stitcher->setup, slot->era->graph, output);
        pair_slot(slot, stitcher->eras.workers, &stitcher->workers[0]);
    } else if (mended.edge) {
        recount_first_branch(stitcher, slot, &mended);
    }
    stitcher->merger.progress.bytes_done += slot->piece->size;
}

static void activate_next(struct stitcher *stitcher, struct sample_batch *batch)
{
    struct slot_queue *slots = &stitcher->slots;
    submit_pieces(stitcher);
    struct piece_slot *slot = slots->waiting[slots->activated++ % slots->capacity];
    pool_wait(stitcher->pool, &slot->task);
    /* A lone thread decodes the next piece only when it needs it, while this one is still in its cache. */
    if (slots->capacity > 1)
        submit_pieces(stitcher);
    if (slot->piece->stream)
        join_to_stream(stitcher, slot);
    VEC_EACH (use, &slot->paired.new_edges)
        ids_add_edge(&stitcher->ids, slot->era->ids, use->edge,
                     slot_owner(slot, use->owner)->thread->machine);
    if (slot->piece->stream && stitcher->finds_paces)
        paces_add_outer(&(struct outer_paces){.open = &stitcher->streams[slot->piece->stream->index].interval,
                                              .ids = slot->era->ids,
                                              .site_paces = &stitcher->eras.site_paces,
                                              .is_needed = slot->needs_paces},
                        &slot->paired.decoded, &stitcher->setup);
    if (slot->paired.runs.count)
        heap_push(&slots->merging, slot_place(slot));
    else
        VEC_PUSH(&batch->finished, slot);
}

/* ---- Batches ---- */

/* No run of a piece that is not active yet comes before this. */
static struct heap_entry horizon(const struct stitcher *stitcher)
{
    if (stitcher->slots.activated == stitcher->plan.pieces.count)
        return (struct heap_entry){.key = UINT64_MAX, .tie = UINT64_MAX};
    const struct piece *next = &stitcher->plan.pieces.items[stitcher->slots.activated];
    return (struct heap_entry){.key = next->earliest, .tie = next->rank};
}

/*
 * Merges the earliest slot until another's turn comes. That is one of the two below it in the heap, if
 * active.
 */
static size_t merge_earliest(struct stitcher *stitcher, size_t most_work, struct sample_batch *batch)
{
    heap *merging = &stitcher->slots.merging;
    struct piece_slot *slot = merging->items[0].item;
    struct heap_entry limit = horizon(stitcher);
    for (size_t i = 1; i < min_u64(merging->count, 3); i++)
        limit = heap_entry_less(merging->items[i], limit) ? merging->items[i] : limit;
    size_t work = merge_runs(&stitcher->merger, slot, limit, most_work, batch);
    if (slot->next_run < slot->paired.runs.count) {
        heap_replace(merging, slot_place(slot));
    } else {
        heap_pop(merging);
        VEC_PUSH(&batch->finished, slot);
    }
    return work;
}

static void finish(struct stitcher *stitcher, struct sample_batch *batch)
{
    thread_stacks_end_all(&stitcher->stacks);
    losses_add_problems(&stitcher->losses, recording_problems(stitcher->setup.recording), batch);
    losses_add_problems(&stitcher->losses, timeline_problems(stitcher->setup.timeline), batch);
    losses_add_problems(&stitcher->losses, &stitcher->problems, batch);
    stitcher->merger.progress.frames = thread_stacks_frame_count(&stitcher->stacks);
    sample_totals_finish(&stitcher->merger.sample_totals);
    stitcher->is_finished = true;
}

bool stitcher_next_batch(struct stitcher *stitcher, struct sample_batch *batch)
{
    if (stitcher->is_finished)
        return false;
    const struct slot_queue *slots = &stitcher->slots;
    batch->first_id = stitcher->merger.progress.samples + 1;
    for (size_t work = 0; work < BATCH_WORK && !stitcher->is_finished;) {
        if (slots->merging.count && heap_entry_less(slots->merging.items[0], horizon(stitcher))) {
            work += merge_earliest(stitcher, BATCH_WORK - work, batch);
        } else if (slots->activated < stitcher->plan.pieces.count) {
            activate_next(stitcher, batch);
            work += LEAST_WORK_OF_PIECE;
        } else {
            finish(stitcher, batch);
        }
    }
    batch->sample_count = stitcher->merger.progress.samples + 1 - batch->first_id;
    batch->last_edge_id = (u32)stitcher->ids.sites.edges.count;
    return true;
}

void stitcher_pack_frames(struct stitcher *stitcher, const struct sample_batch *batch, unsigned worker)
{
    VEC_EACH (slot, &batch->finished)
        stitcher->packed[(*slot)->piece->number].frames =
            packed_frames_write(&(*slot)->paired, &stitcher->workers[worker].packing, stitcher->spill);
}

void stitcher_recycle(struct stitcher *stitcher, struct sample_batch *batch)
{
    VEC_EACH (slot, &batch->finished) {
        eras_leave(&stitcher->eras, (*slot)->era);
        VEC_PUSH(&stitcher->slots.spare, *slot);
    }
    batch->runs.count = batch->details.count = batch->errors.count = batch->finished.count = 0;
}

/* ---- Results ---- */

struct stitch_progress stitcher_progress(const struct stitcher *stitcher)
{
    struct stitch_progress progress = stitcher->merger.progress;
    progress.scratch_bytes = stitcher->has_read_calls ? 0 : spill_reserve(stitcher->spill, 0);
    return progress;
}

const struct plan *stitcher_plan(const struct stitcher *stitcher)
{
    return &stitcher->plan;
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

u64 *stitcher_edge_counts(struct stitcher *stitcher)
{
    return eras_finish(&stitcher->eras);
}

const u64 *stitcher_site_paces(const struct stitcher *stitcher)
{
    return stitcher->eras.site_paces.items;
}

const struct sample_totals *stitcher_sample_totals(const struct stitcher *stitcher)
{
    return &stitcher->merger.sample_totals;
}

struct call_rows *stitcher_open_calls(struct stitcher *stitcher)
{
    free_spare_slots(&stitcher->slots);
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
