/* Merging one span: its rows get their ids, and the details and stack steps due with it are taken. */
#include "stitch/state.h"

/* How many samples a span or step is worth, in the time and memory that a batch takes. */
enum { WORK_OF_SPAN = 4, WORK_OF_DETAIL = 8, WORK_OF_PIECE = 256 };

static void meet_owner(struct flow *flow, struct owner *owner, const struct span *span)
{
    if (!owner->stack)
        owner->stack = stacks_get(flow->stacks, owner->thread);
    if (!owner->actor && !span->is_dropped)
        owner->actor = catalog_actor(&flow->catalog, owner->thread, owner->command);
}

static void take_steps(struct flow *flow, struct piece *piece, const struct span *span,
                       struct flow_batch *batch)
{
    for (; piece->next_step < span->step_end; piece->next_step++) {
        const struct stack_step *step = &piece->steps.items[piece->next_step];
        const struct span *at = &piece->spans.items[step->place.span];
        struct stack_input input = {.step = step,
                                    .edge = piece->output.samples.items[step->place.sample],
                                    .owner = &piece->owners.items[at->owner],
                                    .piece_number = piece->cut->number,
                                    .sample_id = piece_sample_id(piece, step->place),
                                    .time_ns = at->time_ns,
                                    .order = at->order};
        if (step->kind == STACK_PAIRED) {
            flow->progress.frames += step->count;
        } else {
            input.tally = tally_since(step->tally, piece->stitched);
            piece->stitched = step->tally;
        }
        if (!stack_take(input.owner->stack, &input))
            losses_add_stack_limit(flow, input.owner, &input, batch);
    }
}

static void take_details(struct piece *piece, const struct span *span, struct flow_batch *batch)
{
    for (; piece->next_detail < span->detail_end; piece->next_detail++) {
        struct detail detail = piece->output.details.items[piece->next_detail];
        detail.sample = piece_sample_id(piece, (struct place){(u32)piece->next_span, (u32)detail.sample});
        if (detail.sample)
            VEC_PUSH(&batch->details, detail);
    }
}

static u32 call_path_of(struct flow *flow, struct piece *piece, const struct span *span,
                        const struct owner *owner)
{
    struct trace_output *output = &piece->output;
    const struct sample_extra *extra = &output->extras.items[span->extra - 1];
    size_t first = extra->first_caller, count = extra->caller_count;
    if (piece->cut->stream && setup_wants_history(&flow->setup, piece->rows[span->first_row])) {
        first = output->callers.count = 0;
        stack_call_chain(owner->stack, flow->setup.selection->itrace.call_chain_size, output);
        count = output->callers.count;
    }
    return count ? call_paths_of_chain(&flow->paths, output->callers.items + first, count,
                                       owner->thread->machine)
                 : 0;
}

static void add_run(struct flow *flow, struct piece *piece, const struct span *span, struct owner *owner,
                    struct flow_batch *batch)
{
    if (!owner->context_id || owner->context_state != span->state) {
        owner->context_id = catalog_context(&flow->catalog, owner->actor, owner->cpu, span->state);
        owner->context_state = span->state;
    }
    struct sample_run run = {piece->rows + span->first_row,
                             span->row_count,
                             owner->context_id,
                             span->time_ns,
                             span->cycles,
                             NULL,
                             0};
    if (span->extra) {
        run.extra = &piece->output.extras.items[span->extra - 1];
        run.call_path_id = call_path_of(flow, piece, span, owner);
    }
    VEC_PUSH(&batch->runs, run);
    flow->progress.samples += span->row_count;
}

static void skip_first_samples(struct flow *flow, const struct piece *piece, struct span *span)
{
    u32 count = (u32)min_u64(flow->to_skip, span->row_count);
    for (u32 row = span->first_row; row < span->first_row + count; row++)
        flow->progress.skipped_branches += piece->rows[row]->key.event == EVENT_BRANCHES;
    flow->to_skip -= count;
    span->first_row += count;
    span->row_count -= count;
    span->cycles = 0;
}

/* Between two windows no thread is followed. */
static void follow_windows(struct flow *flow, const struct span *span)
{
    size_t window = setup_window_at(&flow->setup, span->order);
    if (window != flow->window)
        stacks_cut_all(flow->stacks);
    flow->window = window;
}

static void merge_span(struct flow *flow, struct piece *piece, struct span *span, struct flow_batch *batch)
{
    struct owner *owner = &piece->owners.items[span->owner];
    if (UNLIKELY(!owner->actor))
        meet_owner(flow, owner, span);
    if (UNLIKELY(flow->setup.windows.count > 1))
        follow_windows(flow, span);
    if (UNLIKELY(flow->to_skip) && piece->cut->stream)
        skip_first_samples(flow, piece, span);
    span->first_id = flow->progress.samples + 1;
    take_steps(flow, piece, span, batch);
    take_details(piece, span, batch);
    if (LIKELY(span->row_count))
        add_run(flow, piece, span, owner, batch);

    if (UNLIKELY(span->hole)) {
        losses_add_hole(flow, piece, span, batch);
    } else if (UNLIKELY(span->is_dropped)) {
        if (piece->cut->stream)
            stack_cut(owner->stack);
    } else {
        struct thread_progress *progress = stack_progress(owner->stack);
        progress->last_sample_id = span->row_count ? flow->progress.samples : progress->last_sample_id;
        progress->open_hole = NULL;
        flow->progress.threads += !progress->has_samples;
        progress->has_samples = true;
        flow->progress.first_ns = flow->progress.first_ns ? flow->progress.first_ns : span->time_ns;
        flow->progress.last_ns = max_u64(flow->progress.last_ns, span->time_ns);
    }
}

size_t merge_spans(struct flow *flow, struct piece *piece, struct heap_entry limit, size_t most_work,
                   struct flow_batch *batch)
{
    size_t work = 0;
    do {
        struct span *span = &piece->spans.items[piece->next_span];
        size_t details_before = batch->details.count;
        merge_span(flow, piece, span, batch);
        work += WORK_OF_SPAN + span->row_count + WORK_OF_DETAIL * (batch->details.count - details_before);
    } while (
        ++piece->next_span < piece->spans.count && work < most_work &&
        heap_entry_less(
            (struct heap_entry){piece->spans.items[piece->next_span].order, piece->cut->rank, NULL}, limit));
    /* Samples that get no row take memory too, until their piece is recycled. */
    if (piece->next_span == piece->spans.count)
        work += WORK_OF_PIECE + (piece->row_of_sample.count ? piece->output.samples.count : 0);
    return work;
}
