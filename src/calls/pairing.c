/*
 * Preparing a decoded piece for the stitcher: one pass over its samples that counts them, pairs each plain
 * call with its return, and turns all else into stack steps. A step needs the real stack, so before one is
 * added, every frame that is open here is handed over.
 */
#include "decode/decoded_piece.h"

#include <string.h>

struct open_call {
    u32 frame;
    bool is_tail_call, is_stub;
    u32 function; /* its index */
    u64 return_ip;
    u64 time_ns;
    u64 children_ns;
    struct tally tally;
};

struct pairing {
    struct piece *piece;
    struct piece_scratch *scratch;
    const struct flow_setup *setup;
    struct tally tally;
    struct place place;
    u32 handed_over; /* the frames before this one are in steps */
    u64 roots_ns;    /* the time of the closed frames after it that have no open parent */
    bool needs_step; /* for the next branch, since the stack is not known to be in any state */
    bool drops_samples;
};

/* ---- Steps ---- */

static void hand_over_paired(struct pairing *pairing, u32 end, u64 elapsed_ns)
{
    struct piece *piece = pairing->piece;
    u32 first = pairing->handed_over;
    if (first < end)
        VEC_PUSH(&piece->steps, (struct stack_step){.kind = STACK_PAIRED,
                                                    .place = piece->frames.items[first].entered,
                                                    .first = first,
                                                    .count = end - first,
                                                    .elapsed_ns = elapsed_ns});
    pairing->handed_over = end;
}

static void hand_over_frames(struct pairing *pairing)
{
    struct piece *piece = pairing->piece;
    u64 elapsed_ns = pairing->roots_ns;
    VEC_EACH (call, &pairing->scratch->calls) {
        hand_over_paired(pairing, call->frame, elapsed_ns);
        VEC_PUSH(&piece->steps, (struct stack_step){.kind = STACK_OPEN,
                                                    .is_tail_call = call->is_tail_call,
                                                    .place = piece->frames.items[call->frame].entered,
                                                    .tally = call->tally,
                                                    .function = call->function,
                                                    .return_ip = call->return_ip});
        piece->frames.items[call->frame] = (struct paired_frame){0};
        pairing->handed_over++;
        elapsed_ns = call->children_ns;
    }
    hand_over_paired(pairing, (u32)piece->frames.count, elapsed_ns);
    pairing->scratch->calls.count = 0;
    pairing->roots_ns = 0;
}

static void add_step(struct pairing *pairing, struct stack_step step)
{
    hand_over_frames(pairing);
    step.place = pairing->place;
    step.tally = pairing->tally;
    VEC_PUSH(&pairing->piece->steps, step);
}

/* ---- Frames ---- */

/* Where pairing is. It is passed around by value, so that it stays in registers. */
struct point {
    struct place place;
    u64 time_ns;
    struct tally tally;
};

static inline void open_frame(struct pairing *pairing, struct point now, const struct edge *edge,
                              bool is_tail_call, u64 return_ip)
{
    struct piece *piece = pairing->piece;
    VEC_RESERVE(&piece->frames, 1);
    VEC_RESERVE(&pairing->scratch->calls, 1);
    struct open_call *call = &pairing->scratch->calls.items[pairing->scratch->calls.count++];
    call->frame = (u32)piece->frames.count++;
    call->is_tail_call = is_tail_call;
    call->is_stub = edge->to_stub;
    call->function = edge->to_function_index;
    call->return_ip = return_ip;
    call->time_ns = now.time_ns;
    call->children_ns = 0;
    call->tally = now.tally;
    piece->frames.items[call->frame].entered = now.place;
}

static inline void close_frame(struct pairing *pairing, struct point now)
{
    struct piece *piece = pairing->piece;
    size_t depth = --pairing->scratch->calls.count;
    struct open_call *call = &pairing->scratch->calls.items[depth];
    struct paired_frame *frame = &piece->frames.items[call->frame];
    frame->function = call->function * 2 + call->is_tail_call;
    piece->function_bits |= frame->function;
    frame->descendants = (u32)piece->frames.count - call->frame - 1;
    frame->left = now.place;
    frame->children_ns = call->children_ns;
    frame->tally = tally_since(now.tally, call->tally);
    *(depth ? &call[-1].children_ns : &pairing->roots_ns) += now.time_ns - call->time_ns;
}

/* False if it takes the real stack. The outermost open frame here is never a tail call. */
static inline bool pair(struct pairing *pairing, struct point now, const struct edge *edge)
{
    if (edge->step == STEP_CALL) {
        open_frame(pairing, now, edge, false, edge->return_ip);
        return true;
    }
    if (!pairing->scratch->calls.count)
        return false;
    struct open_call *top = VEC_LAST(&pairing->scratch->calls);
    u64 return_ip = top->return_ip;
    if (edge->step == STEP_RETURN && return_ip == edge->return_ip) {
        if (top->is_tail_call)
            close_frame(pairing, now);
        close_frame(pairing, now);
    } else if (top->is_stub && edge->to_entry) {
        top->function = edge->to_function_index;
        top->is_stub = edge->to_stub;
    } else if (edge->step != STEP_RETURN) {
        if (top->is_tail_call)
            close_frame(pairing, now);
        open_frame(pairing, now, edge, true, return_ip);
    } else {
        return false;
    }
    return true;
}

/* ---- Samples ---- */

void piece_scratch_fit(struct piece_scratch *scratch, size_t edge_count)
{
    size_t old = scratch->edge_counts.count, more = edge_count - min_u64(old, edge_count);
    if (!more)
        return;
    VEC_RESERVE(&scratch->edge_counts, more);
    VEC_RESERVE(&scratch->last_pieces, more);
    memset(scratch->edge_counts.items + old, 0, more * sizeof(u64));
    memset(scratch->last_pieces.items + old, 0, more * sizeof(u32));
    scratch->edge_counts.count = scratch->last_pieces.count = edge_count;
}

static void note_new_edge(struct pairing *pairing, const struct edge *edge, u32 owner)
{
    u32 *last_piece = &pairing->scratch->last_pieces.items[edge->index];
    if (*last_piece != pairing->piece->cut->number + 1)
        VEC_PUSH(&pairing->piece->new_edges, (struct first_use){edge, owner});
    *last_piece = (u32)pairing->piece->cut->number + 1;
}

static void on_unpaired(struct pairing *pairing, const struct edge *edge)
{
    const struct flow_setup *setup = pairing->setup;
    struct piece *piece = pairing->piece;
    if (edge->step == STEP_NOT_A_BRANCH) {
        pairing->tally.branches--;
        pairing->drops_samples |= piece->cut->stream && !setup_selects_edge(setup, edge);
        if (setup_wants_history(setup, edge))
            add_step(pairing, (struct stack_step){.kind = STACK_SAMPLE});
    } else if (setup->follows_calls) {
        add_step(pairing, (struct stack_step){.kind = STACK_SAMPLE});
        pairing->needs_step = edge->step == STEP_END;
        piece->first_branch = (u32)min_u64(piece->first_branch, pairing->place.sample);
    }
}

static void pair_run(struct pairing *pairing, const struct run *run, u32 end, u64 time_ns)
{
    const struct edge **samples = pairing->piece->output.samples.items;
    u64 *counts = pairing->scratch->edge_counts.items;
    struct point now = {{pairing->place.span, run->first}, time_ns, pairing->tally};
    bool needs_step = pairing->needs_step;
    for (now.tally.cycles += run->cycles; now.place.sample < end; now.place.sample++) {
        const struct edge *edge = samples[now.place.sample];
        counts[edge->index]++;
        if (UNLIKELY(!atomic_load_explicit(&edge->row_id, memory_order_relaxed)))
            note_new_edge(pairing, edge, run->owner);
        now.tally.branches++;
        now.tally.instructions += edge->instructions;
        if (LIKELY(!(edge->needs_history | needs_step) && (!edge->step || pair(pairing, now, edge))))
            continue;
        pairing->place = now.place;
        pairing->tally = now.tally;
        on_unpaired(pairing, edge);
        now.tally.branches = pairing->tally.branches;
        needs_step = pairing->needs_step;
    }
    pairing->place.sample = end - 1;
    pairing->tally = now.tally;
}

/* ---- Spans ---- */

static void pause_thread(struct pairing *pairing)
{
    if (!pairing->needs_step) {
        add_step(pairing, (struct stack_step){.kind = STACK_PAUSE});
        pairing->piece->spans.items[pairing->place.span].step_end = (u32)pairing->piece->steps.count;
    }
    pairing->needs_step = true;
}

static struct span span_for(const struct pairing *pairing, const struct run *run, u32 end)
{
    const struct piece *piece = pairing->piece;
    const struct flow_setup *setup = pairing->setup;
    bool is_dropped = piece->cut->is_lead_in || !piece->owners.items[run->owner].is_selected ||
                      (setup->windows.count && !setup_selects_time(setup, run->time_ns, run->time_ns));
    u64 time_ns = setup->shows_time ? run->time_ns : 0;
    if (!piece->cut->stream)
        time_ns = piece->output.extras.items[run->extra - 1].time_ns;
    return (struct span){.order = run->time_ns,
                         .time_ns = time_ns,
                         .cycles = run->cycles,
                         .first_row = run->first,
                         .row_count = is_dropped ? 0 : end - run->first,
                         .owner = run->owner,
                         .state = run->state,
                         .hole = run->hole,
                         .extra = run->extra,
                         .is_dropped = is_dropped};
}

static void add_spans(struct pairing *pairing)
{
    struct piece *piece = pairing->piece;
    const struct trace_output *output = &piece->output;
    size_t detail = 0;
    VEC_RESERVE(&piece->spans, output->runs.count);
    for (size_t i = 0; i < output->runs.count; i++) {
        const struct run *run = &output->runs.items[i];
        u32 end = output_run_end(output, i);
        if (end == run->first && !run->hole)
            continue;
        struct span span = span_for(pairing, run, end);
        const struct span *last = piece->spans.count ? VEC_LAST(&piece->spans) : NULL;
        bool is_same_owner = last && last->owner == span.owner;
        if (!is_same_owner || span.is_dropped || span.hole)
            pause_thread(pairing);
        if (is_same_owner && last->is_dropped && span.is_dropped && !span.hole)
            continue;
        if (span.row_count) {
            pairing->place.span = (u32)piece->spans.count;
            pair_run(pairing, run, end, span.time_ns);
        }
        while (detail < output->details.count && output->details.items[detail].sample < end)
            detail++;
        span.detail_end = (u32)detail;
        span.step_end = (u32)piece->steps.count;
        piece->spans.items[piece->spans.count++] = span;
    }
    pause_thread(pairing);
}

static void select_rows(struct piece *piece, const struct flow_setup *setup)
{
    const struct trace_output *output = &piece->output;
    VEC_RESERVE(&piece->row_of_sample, output->samples.count);
    VEC_RESERVE(&piece->selected, output->samples.count);
    piece->row_of_sample.count = output->samples.count;
    memset(piece->row_of_sample.items, 0xff, output->samples.count * sizeof(u32));
    VEC_EACH (span, &piece->spans) {
        u32 first = span->first_row, end = first + span->row_count;
        span->first_row = (u32)piece->selected.count;
        for (u32 at = first; at < end; at++) {
            if (setup_selects_edge(setup, output->samples.items[at])) {
                piece->row_of_sample.items[at] = (u32)piece->selected.count;
                piece->selected.items[piece->selected.count++] = output->samples.items[at];
            }
        }
        span->row_count = (u32)piece->selected.count - span->first_row;
        if (span->row_count && piece->row_of_sample.items[first] == NO_ROW)
            span->cycles = 0;
    }
    piece->rows = piece->selected.items;
}

void piece_prepare(struct piece *piece, const struct flow_setup *setup, struct piece_scratch *scratch)
{
    bool drops_branches =
        (setup->events & (ITRACE_BRANCHES | ITRACE_CALLS | ITRACE_RETURNS)) != ITRACE_BRANCHES;
    struct pairing pairing = {.piece = piece,
                              .scratch = scratch,
                              .setup = setup,
                              .needs_step = true,
                              .drops_samples = piece->cut->stream && drops_branches};
    piece_scratch_fit(scratch, graph_edge_count(setup->graph));
    add_spans(&pairing);
    piece->rows = piece->output.samples.items;
    if (pairing.drops_samples && piece->output.samples.count)
        select_rows(piece, setup);
}
