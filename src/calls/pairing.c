#include "calls/pairing.h"

#include "calls/steps.h"

#include <string.h>

/*
 * Samples are taken a leg at a time, in two loops. The first has no branch that depends on the sample, and
 * leaves to the second only those that concern the stack.
 */
enum { LONGEST_LEG = 1024 };

struct leg {
    u32 first, count; /* of its samples */
    u32 stop_count;
    u64 uncounted; /* samples before the one in hand that are no branch, or are in a dropped run */

    /* By a sample's place in the leg. */
    u64 instructions[LONGEST_LEG]; /* of the piece, up to and including it */
    u32 runs[LONGEST_LEG];
    u32 unused_rows[LONGEST_LEG];

    u16 stops[LONGEST_LEG]; /* the places of those that concern the stack */
};

/* ---- Frames, for the plain rules ---- */

/* What the second loop needs, in a copy that the compiler can keep in registers. */
struct frames_at {
    struct pairing *pairing;
    const struct leg *leg;
    const struct run *runs;
    const u64 *cycles;
    u64 time_mask;        /* 0 if times are not shown */
    u64 survey_threshold; /* 0 if it is no survey */
    struct paired_frame *frames;
    u32 frame_count;
    struct open_frame *top;
    u32 at; /* the sample's place in the leg */
};

static ALWAYS_INLINE struct piece_point point_at(const struct frames_at *at)
{
    const struct leg *leg = at->leg;
    u32 run = leg->runs[at->at], sample = leg->first + at->at;
    return (struct piece_point){.place = {run, sample},
                                .time_ns = at->runs[run].time_ns & at->time_mask,
                                .tally = {sample + 1 - leg->uncounted, leg->instructions[at->at], at->cycles[run]}};
}

static ALWAYS_INLINE struct frame_head *head_at(void *frames, size_t depth)
{
    return &(((struct frames_at *)frames)->top - depth)->head;
}

static ALWAYS_INLINE void push_frame(void *frames, const struct edge *edge, enum frame_kind kind, u64 return_ip)
{
    struct frames_at *at = frames;
    struct piece_point now = point_at(at);
    struct open_frame *open = ++at->top;
    open->head = (struct frame_head){
        .return_ip = return_ip, .function = edge->to_function_index, .kind = kind, .is_stub = edge->to_stub};
    open->index = at->frame_count++;
    open->time_ns = now.time_ns;
    open->children_ns = 0;
    open->tally = now.tally;
    at->frames[open->index].entered = now.place;
}

static ALWAYS_INLINE void pop_frame(void *frames)
{
    struct frames_at *at = frames;
    struct piece_point now = point_at(at);
    const struct open_frame *open = at->top--;
    struct paired_frame *frame = &at->frames[open->index];
    frame->function_and_kind = pack_function_and_kind(open->head.function, open->head.kind);
    at->pairing->piece->function_bits |= frame->function_and_kind;
    frame->descendants = at->frame_count - open->index - 1;
    frame->left = now.place;
    frame->children_ns = open->children_ns;
    frame->tally = tally_since(now.tally, open->tally);
    at->top->children_ns += now.time_ns - open->time_ns;
}

static ALWAYS_INLINE void rename_frame(void *frames, const struct edge *edge)
{
    head_at(frames, 0)->function = edge->to_function_index;
}

static const struct frame_ops whole_ops = {
    .head = head_at, .push = push_frame, .pop = pop_frame, .rename = rename_frame};

/* ---- The same in a survey ---- */

static u32 find_sum_slowly(struct pairing *pairing, u64 key)
{
    struct pairer *pairer = pairing->pairer;
    u32 index = frame_sums_find(&pairer->sums, key);
    if (UNLIKELY(pairing->setup->selection->survey.functions.count))
        pairer->sums.sums.items[index].is_named =
            named_functions_has(&pairer->named, pairing->setup, packed_function_index((u32)key));
    return index;
}

static ALWAYS_INLINE void find_sum(const struct frames_at *at, u32 function_index, enum frame_kind kind)
{
    const struct frame_sums *sums = &at->pairing->pairer->sums;
    u64 key = frame_sum_key(at->top[-1].sum, pack_function_and_kind(function_index, kind));
    u32 index = sums->slots[frame_sums_slot(sums, key)];
    at->top->sum = LIKELY(sums->sums.items[index].key == key) ? index : find_sum_slowly(at->pairing, key);
}

static ALWAYS_INLINE void push_surveyed(void *frames, const struct edge *edge, enum frame_kind kind,
                                        u64 return_ip)
{
    push_frame(frames, edge, kind, return_ip);
    /* A stub is about to be renamed, and until then has no children. */
    if (!edge->to_stub)
        find_sum(frames, edge->to_function_index, kind);
}

static ALWAYS_INLINE void pop_surveyed(void *frames)
{
    struct frames_at *at = frames;
    const struct open_frame *open = at->top;
    if (UNLIKELY(open->head.is_stub))
        find_sum(at, open->head.function, open->head.kind);
    struct frame_sum *sum = &at->pairing->pairer->sums.sums.items[open->sum];
    struct piece_point now = point_at(at);
    struct tally tally = tally_since(now.tally, open->tally);
    u64 elapsed_ns = now.time_ns - open->time_ns;
    if (UNLIKELY((at->time_mask ? elapsed_ns : tally.instructions) >= at->survey_threshold ||
                 at->frame_count > open->index + 1 || sum->is_named)) {
        bitset_add(&at->pairing->pairer->listed_runs, at->frames[open->index].entered.run);
        bitset_add(&at->pairing->pairer->listed_runs, now.place.run);
        pop_frame(frames);
        return;
    }
    frame_sum_add(sum, open->time_ns, elapsed_ns, open->children_ns, tally);
    at->frame_count--;
    (--at->top)->children_ns += elapsed_ns;
}

static ALWAYS_INLINE void rename_surveyed(void *frames, const struct edge *edge)
{
    rename_frame(frames, edge);
    if (!edge->to_stub)
        find_sum(frames, edge->to_function_index, head_at(frames, 0)->kind);
}

static const struct frame_ops survey_ops = {
    .head = head_at, .push = push_surveyed, .pop = pop_surveyed, .rename = rename_surveyed};

/* ---- Legs ---- */

/* The first loop. `leg->runs` has a 1 where a run begins, and gets each sample's run. */
static void count_samples(struct pairing *pairing, struct leg *leg, u32 run)
{
    struct paired_piece *piece = pairing->piece;
    const struct trace_output *output = &piece->decoded.output;
    const struct edge **samples = output->samples.items + leg->first;
    u64 *counts = pairing->pairer->edge_counts.items, instructions = pairing->now.tally.instructions;
    u32 *rows = piece->has_all_rows ? piece->rows.items + leg->first : leg->unused_rows;
    u32 owner = output->runs.items[run].owner, stop_count = 0;
    for (u32 at = 0, count = leg->count; at < count; at++) {
        const struct edge *edge = samples[at];
        u32 index = rows[at] = edge->index;
        if (UNLIKELY(!counts[index]++))
            VEC_PUSH(&piece->new_edges, (struct first_use){edge, owner});
        leg->instructions[at] = instructions += edge->instructions;
        leg->runs[at] = run += leg->runs[at];
        leg->stops[stop_count] = (u16)at;
        stop_count += (edge->effect | edge->needs_stack) != 0;
    }
    leg->stop_count = stop_count;
}

/* Each sample of a leg begins at most one frame. */
static ALWAYS_INLINE struct frames_at load_frames(struct pairing *pairing, const struct leg *leg)
{
    struct paired_piece *piece = pairing->piece;
    struct pairer *pairer = pairing->pairer;
    VEC_RESERVE(&piece->frames, leg->count);
    VEC_RESERVE(&pairer->open, leg->count);
    return (struct frames_at){.pairing = pairing,
                              .leg = leg,
                              .runs = piece->decoded.output.runs.items,
                              .cycles = pairer->cycles.items,
                              .time_mask = pairing->setup->shows_time ? UINT64_MAX : 0,
                              .survey_threshold = pairing->setup->selection->survey.threshold,
                              .frames = piece->frames.items,
                              .frame_count = (u32)piece->frames.count,
                              .top = VEC_LAST(&pairer->open)};
}

static ALWAYS_INLINE void save_frames(const struct frames_at *at)
{
    struct pairing *pairing = at->pairing;
    pairing->piece->frames.count = at->frame_count;
    pairing->pairer->open.count = (size_t)(at->top - pairing->pairer->open.items) + 1;
    pairing->now = point_at(at);
}

/* Leaves the sample at `now` to steps.c, and the next ones for as long as it wants them. Returns the next. */
static u32 take_unpaired(struct pairing *pairing, struct leg *leg, u32 place)
{
    struct paired_piece *piece = pairing->piece;
    do {
        const struct edge *edge = piece->decoded.output.samples.items[leg->first + place];
        if (edge->effect == EFFECT_NOT_A_BRANCH) {
            leg->uncounted++;
            bitset_add(&pairing->pairer->listed_runs, leg->runs[place]);
            paired_piece_note_event(piece, pairing->setup, leg->first + place);
        }
        struct frames_at at = load_frames(pairing, leg);
        at.at = place;
        pairing->now = point_at(&at);
        steps_take_sample(pairing, edge);
    } while (++place < leg->count && steps_want_next(pairing));
    return place;
}

/* The second loop. */
static ALWAYS_INLINE void follow_stops(struct pairing *pairing, struct leg *leg, const struct frame_ops *ops)
{
    const struct edge **samples = pairing->piece->decoded.output.samples.items + leg->first;
    const u16 *stop = leg->stops, *end = stop + leg->stop_count;
    for (u32 next = steps_want_next(pairing) ? take_unpaired(pairing, leg, 0) : 0;;) {
        while (stop < end && *stop < next)
            stop++;
        struct frames_at at = load_frames(pairing, leg);
        const struct open_frame *bottom = pairing->pairer->open.items;
        for (; stop < end; stop++) {
            const struct edge *edge = samples[at.at = *stop];
            /* The sums of a stub's children would stay under the stub when it is renamed. */
            if (UNLIKELY(edge->needs_stack) ||
                (ops == &survey_ops && UNLIKELY(at.top->head.is_stub & (edge->effect == EFFECT_CALL))) ||
                UNLIKELY(!plain_follow(ops, &at, (size_t)(at.top - bottom), edge)))
                break;
        }
        at.at = stop < end ? *stop : leg->count - 1;
        save_frames(&at);
        if (stop == end)
            return;
        next = take_unpaired(pairing, leg, *stop);
    }
}

/* ---- Runs ---- */

/* For the samples of the runs from `run` to before `end_run`, which are all selected and have one owner. */
static void pair_samples(struct pairing *pairing, u32 run, u32 end_run)
{
    const struct trace_output *output = &pairing->piece->decoded.output;
    const struct run *runs = output->runs.items;
    u64 *cycles = pairing->pairer->cycles.items, cycle_count = pairing->now.tally.cycles;
    struct leg leg;
    leg.first = runs[run].first;
    leg.uncounted = leg.first - pairing->now.tally.branches;
    cycles[run] = cycle_count += runs[run].cycles;
    for (u32 end = output_run_end(output, end_run - 1); leg.first < end; leg.first += leg.count) {
        u32 first_run = run;
        leg.count = (u32)min_u64(end - leg.first, LONGEST_LEG);
        memset(leg.runs, 0, leg.count * sizeof *leg.runs);
        for (; run + 1 < end_run && runs[run + 1].first < leg.first + leg.count; run++) {
            leg.runs[runs[run + 1].first - leg.first]++;
            cycles[run + 1] = cycle_count += runs[run + 1].cycles;
        }
        count_samples(pairing, &leg, first_run);
        if (pairing->setup->is_survey)
            follow_stops(pairing, &leg, &survey_ops);
        else
            follow_stops(pairing, &leg, &whole_ops);
    }
    steps_pause(pairing);
}

/* Past the runs from `first` on that one thread has run without a break, and that are all selected or all not. */
static u32 end_of_spell(const struct pairing *pairing, u32 first, u32 count)
{
    const struct setup *setup = pairing->setup;
    const struct run *runs = pairing->piece->decoded.output.runs.items;
    u64 until = setup_same_selection_until(setup, runs[first].time_ns);
    u32 end = first + 1;
    if (runs[first].hole || (setup->windows.count && !pairing->piece->decoded.piece->stream))
        return end;
    while (end < count && runs[end].owner == runs[first].owner && !runs[end].hole && runs[end].time_ns <= until)
        end++;
    return end;
}

static void pair_runs(struct pairing *pairing)
{
    const struct decoded_piece *decoded = &pairing->piece->decoded;
    const struct trace_output *output = &decoded->output;
    struct bitset *listed = &pairing->pairer->listed_runs;
    u32 count = (u32)output->runs.count;
    /* Only the last one can have neither a sample nor a hole. */
    if (count && VEC_LAST(&output->runs)->first == output->samples.count && !VEC_LAST(&output->runs)->hole)
        count--;
    bitset_reset(listed, count);
    VEC_RESERVE(&pairing->pairer->cycles, count);
    for (u32 first = 0, end; first < count; first = end) {
        end = end_of_spell(pairing, first, count);
        bitset_add(listed, first);
        const struct run *run = &output->runs.items[first];
        if (run->hole || run_is_dropped(decoded, pairing->setup, run))
            continue;
        pair_samples(pairing, first, end);
        for (u32 at = pairing->setup->is_survey ? end - 1 : first; at < end; at++)
            bitset_add(listed, at);
    }
}

void pairer_pair(struct pairer *pairer, struct paired_piece *piece, const struct setup *setup)
{
    struct pairing pairing = {.piece = piece, .pairer = pairer, .setup = setup};
    paired_piece_clear(piece, setup);
    pairer_make_room(pairer, graph_edge_count(piece->decoded.graph));
    steps_begin(&pairing);
    pair_runs(&pairing);
    paired_piece_list_runs(piece, setup, &pairer->listed_runs);
}
