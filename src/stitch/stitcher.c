/* Keeps pieces being decoded ahead of the merge, and feeds them to it in order. */
#include "stitch/state.h"

#include "decode/sampler.h"
#include "perfdata/recording.h"
#include "plan/guest_clocks.h"

/* In samples: a few hundred kB of pages. */
enum { BATCH_WORK = 48 << 10, LEAST_WORK_OF_PIECE = 1024 };

static bool waits_for_sampler(const struct piece *piece)
{
    return piece->cut->stream && sampler_is_wanted(&piece->flow->setup);
}

static void run_piece(struct task *task, unsigned worker)
{
    struct piece *piece = CONTAINER_OF(task, struct piece, task);
    struct flow *flow = piece->flow;
    piece_decode(piece, &flow->setup, &flow->scratch[worker]);
    if (!waits_for_sampler(piece))
        piece_prepare(piece, &flow->setup, &flow->scratch[worker]);
}

static void submit_pieces(struct flow *flow)
{
    while (flow->submitted < min_u64(flow->activated + flow->lookahead, flow->plan.cuts.count)) {
        struct piece *piece =
            flow->spare.count ? flow->spare.items[--flow->spare.count] : mem_zalloc(1, sizeof *piece);
        piece->flow = flow;
        piece->cut = &flow->plan.cuts.items[flow->submitted];
        flow->decoding[flow->submitted++ % flow->lookahead] = piece;
        pool_submit(flow->pool, &piece->task, run_piece);
    }
}

static void report_settings(struct flow *flow)
{
    const struct trace_settings *trace = flow->setup.trace;
    if (trace->kind == TRACE_PT && trace->has_branches && trace->no_tnt)
        problem_add(&flow->problems, PROBLEM_UNSUPPORTED,
                    "%s: it was recorded with notnt, so only the addresses that packets give are stored, and "
                    "no calls",
                    recording_name(flow->setup.recording));
    if (trace->has_pauses)
        problem_add(&flow->problems, PROBLEM_TRACE_STOP,
                    "%s: other events pause and resume its trace, which lacks what ran in between",
                    recording_name(flow->setup.recording));
}

bool flow_can_select(const struct recording *recording, const struct selection *selection,
                     struct error *error)
{
    return !selection->windows.count || setup_has_clock(recording) ||
           error_set(error, "%s: its trace has no timestamps, so --time cannot select from it",
                     recording_name(recording));
}

struct flow *flow_open(const struct flow_options *options)
{
    struct flow *flow = mem_zalloc(1, sizeof *flow);
    struct flow_setup *setup = &flow->setup;
    flow->pool = options->pool;
    setup_init(setup, options->recording, options->timeline, options->selection);
    report_settings(flow);
    plan_join_streams(&flow->plan, setup, flow->pool);
    pt_guest_clocks clocks =
        guest_clocks_find(setup, flow->plan.streams, flow->plan.stream_count, flow->pool);
    guest_clocks_apply(&clocks, setup, &flow->problems);
    VEC_FREE(&clocks);
    plan_cut(&flow->plan, setup, flow->pool, options->piece_size);

    flow->spill = spill_open(options->scratch_directory);
    flow->scratch = mem_zalloc(pool_jobs(flow->pool), sizeof *flow->scratch);
    flow->packed = mem_zalloc(flow->plan.cuts.count, sizeof *flow->packed);
    flow->lookahead = 2 * (size_t)pool_jobs(flow->pool) - 1;
    flow->decoding = mem_zalloc(flow->lookahead, sizeof(struct piece *));
    call_paths_init(&flow->paths, setup->graph, &flow->catalog);
    flow->stacks = stacks_new(setup, flow->spill);
    flow->progress.bytes = flow->plan.size;
    flow->to_skip = options->selection->itrace.skip;
    catalog_machine(&flow->catalog, timeline_host(setup->timeline));
    VEC_EACH (spot, &flow->plan.blind_spots)
        losses_miss_turns(flow, spot->cpu, 0, spot->until);
    submit_pieces(flow);
    return flow;
}

static void free_spare_pieces(struct flow *flow)
{
    VEC_EACH (piece, &flow->spare)
        piece_free(*piece);
    VEC_FREE(&flow->spare);
}

void flow_close(struct flow *flow)
{
    free_spare_pieces(flow);
    for (unsigned job = 0; job < pool_jobs(flow->pool); job++)
        piece_scratch_free(&flow->scratch[job]);
    free(flow->scratch);
    free(flow->packed);
    free(flow->decoding);
    VEC_FREE(&flow->merging);
    hash_free(&flow->hole_causes);
    problem_list_free(&flow->problems);
    stacks_free(flow->stacks);
    call_paths_free(&flow->paths);
    catalog_free(&flow->catalog);
    pool_wait(flow->pool, &flow->closing_spill);
    plan_free(&flow->plan);
    setup_free(&flow->setup);
    free(flow);
}

/* ---- Joining pieces ---- */

/* Pairing has counted the piece's first branch as it was. */
static void recount_first_branch(struct flow *flow, struct piece *piece, u32 at, const struct edge *old,
                                 u64 cycles)
{
    const struct edge *edge = piece->output.samples.items[at];
    if (piece->first_branch != at)
        return; /* it is not selected */
    struct span *span = piece->spans.items;
    piece_scratch_fit(flow->scratch, graph_edge_count(flow->setup.graph));
    flow->scratch->edge_counts.items[old->index]--;
    flow->scratch->edge_counts.items[edge->index]++;
    catalog_edge(&flow->catalog, edge, piece->owners.items[span->owner].thread->machine);
    piece->stitched.instructions -= edge->instructions - old->instructions;
    piece->stitched.cycles -= cycles;
    if (piece->row_of_sample.count && piece->row_of_sample.items[at] != NO_ROW)
        piece->rows[piece->row_of_sample.items[at]] = edge;
    if (!span->is_dropped && (!piece->row_of_sample.count || piece->row_of_sample.items[0] != NO_ROW))
        span->cycles += cycles;
}

/* A piece begins in the middle of a stretch, whose first instructions and cycles are in the piece before. */
static void join_to_previous(struct flow *flow, struct piece *piece)
{
    struct stream *stream = piece->cut->stream;
    struct trace_output *output = &piece->output;
    const struct block *open_block = piece->cut->follows_another ? stream->open_block : NULL;
    u64 cycles = stream->open_cycles;
    stream->open_block = output->open_block;
    stream->open_cycles = output->open_cycles;
    if (!open_block || (output->holes.count && output->runs.items[0].hole))
        return;

    u32 at = 0;
    while (at < output->samples.count && output->samples.items[at]->key.event != EVENT_BRANCHES)
        at++;
    if (at == output->samples.count) {
        if (output->open_block)
            stream->open_block = graph_prolong_block(flow->setup.graph, output->open_block, open_block);
        stream->open_cycles += cycles;
        return;
    }
    const struct edge *old = output->samples.items[at];
    output->samples.items[at] = graph_prolong(flow->setup.graph, old, open_block);
    if (waits_for_sampler(piece))
        output->runs.items[0].cycles += cycles;
    else
        recount_first_branch(flow, piece, at, old, cycles);
}

static void activate_next(struct flow *flow, struct flow_batch *batch)
{
    submit_pieces(flow);
    struct piece *piece = flow->decoding[flow->activated++ % flow->lookahead];
    pool_wait(flow->pool, &piece->task);
    if (flow->lookahead > 1)
        submit_pieces(flow);
    if (piece->cut->stream) {
        join_to_previous(flow, piece);
        flow->progress.bytes_done += piece->cut->size;
    }
    if (waits_for_sampler(piece)) {
        sampler_run(piece, &flow->setup);
        piece_prepare(piece, &flow->setup, flow->scratch);
    }
    VEC_EACH (use, &piece->new_edges)
        catalog_edge(&flow->catalog, use->edge, piece->owners.items[use->owner].thread->machine);
    if (piece->spans.count)
        heap_push(&flow->merging, (struct heap_entry){piece->spans.items[0].order, piece->cut->rank, piece});
    else
        VEC_PUSH(&batch->finished, piece);
}

/* ---- Batches ---- */

/* No span of a piece that is not active yet comes before this. */
static struct heap_entry horizon(const struct flow *flow)
{
    if (flow->activated == flow->plan.cuts.count)
        return (struct heap_entry){UINT64_MAX, UINT64_MAX, NULL};
    const struct cut *next = &flow->plan.cuts.items[flow->activated];
    return (struct heap_entry){next->floor, next->rank, NULL};
}

static size_t merge_earliest(struct flow *flow, size_t most_work, struct flow_batch *batch)
{
    heap *merging = &flow->merging;
    struct piece *piece = merging->items[0].item;
    struct heap_entry limit = horizon(flow);
    for (size_t i = 1; i < min_u64(merging->count, 3); i++)
        limit = heap_entry_less(merging->items[i], limit) ? merging->items[i] : limit;
    size_t work = merge_spans(flow, piece, limit, most_work, batch);
    if (piece->next_span < piece->spans.count) {
        heap_replace(merging, (struct heap_entry){piece->spans.items[piece->next_span].order,
                                                  piece->cut->rank, piece});
    } else {
        heap_pop(merging);
        VEC_PUSH(&batch->finished, piece);
    }
    return work;
}

static void finish(struct flow *flow, struct flow_batch *batch)
{
    stacks_cut_all(flow->stacks);
    losses_add_problems(flow, recording_problems(flow->setup.recording), batch);
    losses_add_problems(flow, timeline_problems(flow->setup.timeline), batch);
    losses_add_problems(flow, &flow->problems, batch);
    flow->progress.frames = stacks_frame_count(flow->stacks);
    flow->is_finished = true;
}

bool flow_next_batch(struct flow *flow, struct flow_batch *batch)
{
    if (flow->is_finished)
        return false;
    batch->first_id = flow->progress.samples + 1;
    for (size_t work = 0; work < BATCH_WORK && !flow->is_finished;) {
        if (flow->merging.count && heap_entry_less(flow->merging.items[0], horizon(flow))) {
            work += merge_earliest(flow, BATCH_WORK - work, batch);
        } else if (flow->activated < flow->plan.cuts.count) {
            activate_next(flow, batch);
            work += LEAST_WORK_OF_PIECE;
        } else {
            finish(flow, batch);
        }
    }
    batch->sample_count = flow->progress.samples + 1 - batch->first_id;
    batch->edge_count = (u32)flow->catalog.edges.count;
    return true;
}

void flow_spill_frames(struct flow *flow, const struct flow_batch *batch, unsigned worker)
{
    VEC_EACH (piece, &batch->finished)
        flow->packed[(*piece)->cut->number] =
            packed_frames_write(*piece, &flow->scratch[worker], flow->spill);
}

void flow_recycle(struct flow *flow, struct flow_batch *batch)
{
    VEC_EACH (piece, &batch->finished)
        VEC_PUSH(&flow->spare, *piece);
    batch->runs.count = batch->details.count = batch->errors.count = batch->finished.count = 0;
}

void flow_batch_free(struct flow_batch *batch)
{
    VEC_FREE(&batch->runs);
    VEC_FREE(&batch->details);
    VEC_FREE(&batch->errors);
    VEC_FREE(&batch->finished);
}

/* ---- Results ---- */

struct flow_progress flow_progress(const struct flow *flow)
{
    struct flow_progress progress = flow->progress;
    progress.scratch_bytes = flow->has_read_calls ? 0 : spill_reserve(flow->spill, 0);
    return progress;
}

const struct flow_setup *flow_setup(const struct flow *flow)
{
    return &flow->setup;
}

struct catalog *flow_catalog(struct flow *flow)
{
    return &flow->catalog;
}

struct call_paths *flow_call_paths(struct flow *flow)
{
    return &flow->paths;
}

u64 *flow_edge_counts(const struct flow *flow)
{
    u64 *counts = mem_zalloc(flow->catalog.edges.count, sizeof *counts);
    for (unsigned job = 0; job < pool_jobs(flow->pool); job++) {
        const struct piece_scratch *scratch = &flow->scratch[job];
        for (size_t i = 0; i < flow->catalog.edges.count; i++) {
            u32 index = flow->catalog.edges.items[i]->index;
            counts[i] += index < scratch->edge_counts.count ? scratch->edge_counts.items[index] : 0;
        }
    }
    return counts;
}

struct calls *flow_open_calls(struct flow *flow)
{
    free_spare_pieces(flow);
    return calls_open(flow->stacks, flow->packed, flow->spill, &flow->paths);
}

static void close_spill(struct task *task, unsigned worker)
{
    (void)worker;
    spill_close(CONTAINER_OF(task, struct flow, closing_spill)->spill);
}

/* The kernel takes a while to drop a large file, and sorting the index needs the room. */
void flow_close_calls(struct flow *flow, struct calls *calls)
{
    calls_close(calls);
    flow->has_read_calls = true;
    pool_submit(flow->pool, &flow->closing_spill, close_spill);
}
