#include "stitch/merge.h"

/* How many samples each of these is worth, in the time and memory that a batch takes. */
enum { WORK_OF_RUN = 4, WORK_OF_FRAME = 4, WORK_OF_DETAIL = 8, WORK_OF_PIECE = 256 };

void merger_free(struct merger *merger)
{
    VEC_FREE(&merger->threads);
    sample_chains_free(&merger->chains);
    sample_totals_free(&merger->sample_totals);
}

static void look_up_owner(struct merger *merger, struct piece_slot *slot, const struct paired_run *run)
{
    const struct owner *owner = slot_owner(slot, run->owner);
    struct known_owner *known = &slot->owners.items[run->owner];
    if (!known->stack)
        known->stack = thread_stacks_get(merger->stacks, owner->thread);
    while (merger->threads.count <= known->stack->index)
        VEC_PUSH(&merger->threads, (struct thread_progress){0});
    if (!run->is_dropped)
        known->comm_thread = ids_add_comm_thread(merger->ids, owner->thread, owner->command);
}

/* A step's sample may be in an earlier run, since a frame is handed over only when a later step needs it. */
static void take_steps(struct merger *merger, struct piece_slot *slot, const struct paired_run *run,
                       struct sample_batch *batch)
{
    const struct paired_piece *paired = &slot->paired;
    for (; slot->next_step < run->step_end; slot->next_step++) {
        const struct stack_step *step = &paired->steps.items[slot->next_step];
        const struct paired_run *at = &paired->runs.items[step->place.run];
        const struct known_owner *known = &slot->owners.items[at->owner];
        struct placed_step placed = {.step = step,
                                     .comm_thread = known->comm_thread,
                                     .last_exec = slot_owner(slot, at->owner)->last_exec,
                                     .piece_number = slot->piece->number,
                                     .sample_id = paired_piece_sample_id(paired, step->place),
                                     .time_ns = at->time_ns,
                                     .order = at->order};
        if (step->kind == STEP_PAIRED) {
            merger->progress.frames += step->paired.count;
        } else if (step->kind != STEP_SUMS) {
            placed.tally = tally_since(step->tally, slot->stepped);
            slot->stepped = step->tally;
        }
        if (!thread_stacks_take(merger->stacks, known->stack, &placed))
            losses_add_stack_limit(merger->losses, slot_owner(slot, at->owner), &placed, batch);
        if (UNLIKELY(step->kind == STEP_CHAIN))
            sample_chains_note(&merger->chains, &known->stack->stack, step->recorded);
    }
}

static void take_details(struct piece_slot *slot, const struct paired_run *run, struct sample_batch *batch)
{
    for (; slot->next_detail < run->detail_end; slot->next_detail++) {
        struct detail detail = slot->paired.decoded.output.details.items[slot->next_detail];
        detail.sample = paired_piece_sample_id(
            &slot->paired, (struct sample_place){(u32)slot->next_run, (u32)detail.sample});
        if (detail.sample)
            VEC_PUSH(&batch->details, detail);
    }
}

static const struct edge *edge_of_row(const struct merger *merger, const struct piece_slot *slot, u32 row)
{
    return merger->ids->sites.edges.items[slot->era->ids->by_index[slot->paired.rows.items[row]] - 1];
}

/* For a sample without a recorded call chain. `function` is its own. */
static const function_list *chain_from_trace(struct merger *merger, const struct piece_slot *slot,
                                             const struct paired_run *run, const struct function *function)
{
    const struct setup *setup = merger->setup;
    const struct thread_stack *thread = slot->owners.items[run->owner].stack;
    const struct edge *edge = edge_of_row(merger, slot, run->first_row);
    if (!slot->piece->stream)
        return sample_chains_find(&merger->chains, setup, thread,
                                  &(struct chainless_sample){slot->piece->offset + run->first_row, run->order,
                                                             function, is_kernel_address(edge->key.ip)});
    size_t most = setup_wants_history(setup, edge) ? setup->selection->itrace.call_chain_size
                  : setup_wants_stack(setup, edge) ? LONGEST_HISTORY
                                                   : 0;
    return sample_chains_of_stack(&merger->chains, &thread->stack, most);
}

/* For a run with an extra: counts its sample in the totals, and returns the id of its call path or 0. */
static u32 take_extra(struct merger *merger, struct piece_slot *slot, const struct paired_run *run,
                      const struct sample_extra *extra)
{
    const struct edge_key *key = &edge_of_row(merger, slot, run->first_row)->key;
    struct machine *machine = slot_owner(slot, run->owner)->thread->machine;
    bool is_recorded = key->event >= EVENT_FIRST_RECORDED;
    const struct function *own =
        is_recorded ? graph_function_at(merger->setup->graph, key->region, key->ip) : NULL;
    const function_list *chain = &slot->paired.decoded.output.callers;
    size_t first = extra->first_caller, count = extra->caller_count;
    if (!count) {
        chain = chain_from_trace(merger, slot, run, own);
        first = 0, count = chain->count;
    }
    const struct call_path *path =
        count ? call_paths_of_chain(merger->paths, chain->items + first, count, machine) : NULL;
    if (is_recorded)
        sample_totals_add(&merger->sample_totals,
                          (struct sample_total_key){
                              recording_event(merger->setup->recording, key->event - EVENT_FIRST_RECORDED),
                              slot->owners.items[run->owner].comm_thread,
                              path ? path : call_paths_of_chain(merger->paths, &own, 1, machine)},
                          key->count + extra->period);
    return path ? path->id : 0;
}

static void add_rows(struct merger *merger, struct piece_slot *slot, const struct paired_run *run,
                     struct sample_batch *batch)
{
    struct known_owner *known = &slot->owners.items[run->owner];
    if (!known->context_id || known->context_state != run->state) {
        known->context_id =
            ids_add_context(merger->ids, known->comm_thread, slot_owner(slot, run->owner)->cpu, run->state);
        known->context_state = run->state;
    }
    const struct sample_extra *extra =
        run->extra ? &slot->paired.decoded.output.extras.items[run->extra - 1] : NULL;
    u32 call_path_id = extra ? take_extra(merger, slot, run, extra) : 0;
    VEC_PUSH(&batch->runs, (struct merged_run){.edge_indexes = slot->paired.rows.items + run->first_row,
                                               .edge_ids = slot->era->ids->by_index,
                                               .count = run->row_count,
                                               .context_id = known->context_id,
                                               .time_ns = run->time_ns,
                                               .cycles = run->cycles,
                                               .extra = extra,
                                               .call_path_id = call_path_id});
    merger->progress.samples += run->row_count;
}

static void skip_first_samples(struct merger *merger, const struct piece_slot *slot, struct paired_run *run)
{
    u32 count = (u32)min_u64(merger->to_skip, run->row_count);
    for (u32 row = run->first_row; row < run->first_row + count; row++)
        merger->progress.skipped_branches += edge_of_row(merger, slot, row)->key.event == EVENT_BRANCHES;
    merger->to_skip -= count;
    run->first_row += count;
    run->row_count -= count;
    run->cycles = 0;
}

/* Between two windows no thread is followed, so no frame lasts from one into the next. */
static void follow_windows(struct merger *merger, const struct paired_run *run)
{
    size_t window = setup_window_at(merger->setup, run->order);
    if (window != merger->window)
        thread_stacks_end_all(merger->stacks);
    merger->window = window;
}

static void note_samples(struct stitch_progress *progress, struct thread_progress *thread,
                         const struct paired_run *run)
{
    thread->last_sample_id = run->row_count ? progress->samples : thread->last_sample_id;
    thread->open_hole = NULL;
    progress->threads += !thread->has_samples;
    thread->has_samples = true;
    progress->first_ns = progress->first_ns ? progress->first_ns : run->time_ns;
    progress->last_ns = max_u64(progress->last_ns, run->time_ns);
}

static void merge_run(struct merger *merger, struct piece_slot *slot, struct paired_run *run,
                      struct sample_batch *batch)
{
    const struct known_owner *known = &slot->owners.items[run->owner];
    if (UNLIKELY(!known->comm_thread))
        look_up_owner(merger, slot, run);
    if (UNLIKELY(merger->setup->windows.count > 1))
        follow_windows(merger, run);
    if (UNLIKELY(merger->to_skip) && slot->piece->stream)
        skip_first_samples(merger, slot, run);
    run->first_id = merger->progress.samples + 1;
    take_steps(merger, slot, run, batch);
    take_details(slot, run, batch);
    if (LIKELY(run->row_count))
        add_rows(merger, slot, run, batch);

    struct thread_progress *thread = &merger->threads.items[known->stack->index];
    if (UNLIKELY(run->hole))
        losses_add_hole(merger->losses, slot, run, thread, batch);
    else if (LIKELY(!run->is_dropped))
        note_samples(&merger->progress, thread, run);
    else if (slot->piece->stream)
        stack_end_all(&known->stack->stack); /* the thread has run, and its stack has not been told */
}

/* What gets no row takes memory too, until its slot is recycled. */
static size_t work_without_rows(const struct paired_piece *paired)
{
    return paired->has_all_rows ? 0
                                : paired->decoded.output.samples.count +
                                      WORK_OF_FRAME * (paired->frames.count + paired->steps.count);
}

size_t merge_runs(struct merger *merger, struct piece_slot *slot, struct heap_entry limit, size_t most_work,
                  struct sample_batch *batch)
{
    struct paired_piece *paired = &slot->paired;
    struct paired_run *run = &paired->runs.items[slot->next_run], *end = VEC_LAST(&paired->runs) + 1;
    struct heap_entry place = slot_place(slot);
    size_t work = 0;
    do {
        size_t details_before = batch->details.count;
        merge_run(merger, slot, run, batch);
        work += WORK_OF_RUN + run->row_count + WORK_OF_DETAIL * (batch->details.count - details_before);
        slot->next_run++;
        if (++run == end)
            return work + WORK_OF_PIECE + work_without_rows(paired);
        place.key = run->order;
    } while (work < most_work && heap_entry_less(place, limit));
    return work;
}
