#include "calls/pairing.h"

#include "calls/steps.h"

/*
 * Samples are taken a leg at a time, in two loops. The first has no branch that depends on the sample, and
 * leaves to the second only the "stops": those that concern the stack.
 */
enum { LONGEST_LEG = 256 };

/* ---- Frames, for the plain rules ---- */

/* What the second loop needs, in a copy that the compiler can keep in registers. */
struct frames_at {
    struct pairing *pairing;
    const struct sample_mark *stop;
    struct open_frame *top;

    struct paired_frame *frames; /* but in a survey */
    u32 frame_count;

    struct frame_sums sums; /* in a survey */
    u64 instant_limit;      /* the fewest instructions with which a frame that takes no time is stored */
};

static ALWAYS_INLINE struct piece_point point_at(const struct frames_at *at)
{
    return piece_point_of(at->stop, &at->pairing->run);
}

static ALWAYS_INLINE struct frame_head *head_at(void *frames, size_t depth)
{
    return &(((struct frames_at *)frames)->top - depth)->head;
}

static ALWAYS_INLINE void open_frame(struct frames_at *at, const struct edge *edge, enum frame_kind kind,
                                     u64 return_ip)
{
    struct open_frame *open = ++at->top;
    open->head = (struct frame_head){
        .return_ip = return_ip, .function = edge->to_function_index, .kind = kind, .is_stub = edge->to_stub};
    open->entered = *at->stop;
    open->run = at->pairing->run;
    open->children_ns = 0;
}

static ALWAYS_INLINE void close_frame(struct paired_piece *piece, struct paired_frame *frames,
                                      u32 frame_count, struct open_frame *open, struct piece_point now)
{
    struct paired_frame *frame = &frames[open->index];
    struct piece_point entered = piece_point_of(&open->entered, &open->run);
    *frame = (struct paired_frame){.function_and_kind =
                                       pack_function_and_kind(open->head.function, open->head.kind),
                                   .descendants = frame_count - open->index - 1,
                                   .entered = entered.place,
                                   .left = now.place,
                                   .children_ns = open->children_ns,
                                   .tally = tally_since(now.tally, entered.tally)};
    piece->function_bits |= frame->function_and_kind;
    open[-1].children_ns += now.time_ns - entered.time_ns;
}

static ALWAYS_INLINE void push_frame(void *frames, const struct edge *edge, enum frame_kind kind,
                                     u64 return_ip)
{
    struct frames_at *at = frames;
    open_frame(at, edge, kind, return_ip);
    at->top->index = at->frame_count++;
}

static ALWAYS_INLINE void pop_frame(void *frames)
{
    struct frames_at *at = frames;
    close_frame(at->pairing->piece, at->frames, at->frame_count, at->top--, point_at(at));
}

static ALWAYS_INLINE void rename_frame(void *frames, const struct edge *edge)
{
    head_at(frames, 0)->function = edge->to_function_index;
}

static const struct frame_ops whole_ops = {
    .head = head_at, .push = push_frame, .pop = pop_frame, .rename = rename_frame};

/* ---- The same in a survey ---- */

/* For the innermost frame, which this edge has just begun or renamed. */
static ALWAYS_INLINE void name_path(struct frames_at *at, const struct edge *edge, enum frame_kind kind)
{
    struct open_frame *open = at->top;
    open->is_stored = edge->to_named;
    open->path_hash = sum_path_hash(open[-1].path_hash, edge->to_function_hash);
    /* A stub is about to be renamed, and until then has no children. */
    if (!edge->to_stub)
        open->sum = frame_sums_find(&at->sums, open[-1].sum,
                                    pack_function_and_kind(edge->to_function_index, kind), open->path_hash);
}

/* A frame gets its place in `frames` only when it or a descendant turns out to be stored. */
static NEVER_INLINE void store_frame(struct pairing *pairing, struct open_frame *open,
                                     const struct sample_mark *now)
{
    struct paired_piece *piece = pairing->piece;
    struct pairer *pairer = pairing->pairer;
    for (struct open_frame *next = pairer->open.items + pairing->placed_depth + 1; next <= open; next++) {
        next->index = (u32)piece->frames.count;
        next->is_stored = true;
        VEC_PUSH(&piece->frames, (struct paired_frame){0});
    }
    pairing->placed_depth = (size_t)(open - pairer->open.items) - 1;
    bitset_add(&pairer->listed_runs, open->run.index);
    bitset_add(&pairer->listed_runs, pairing->run.index);
    close_frame(piece, piece->frames.items, (u32)piece->frames.count, open,
                piece_point_of(now, &pairing->run));
}

static ALWAYS_INLINE void push_surveyed(void *frames, const struct edge *edge, enum frame_kind kind,
                                        u64 return_ip)
{
    open_frame(frames, edge, kind, return_ip);
    name_path(frames, edge, kind);
}

static ALWAYS_INLINE void pop_surveyed(void *frames)
{
    struct frames_at *at = frames;
    struct open_frame *open = at->top;
    if (UNLIKELY(open->head.is_stub))
        open->sum =
            frame_sums_find(&at->sums, open[-1].sum,
                            pack_function_and_kind(open->head.function, open->head.kind), open->path_hash);
    at->top--;
    const struct run_mark *run = &at->pairing->run;
    u64 instructions = at->stop->instructions - open->entered.instructions;
    bool is_instant = run_mark_id(run) == run_mark_id(&open->run);
    if (LIKELY(is_instant) && LIKELY(instructions < at->instant_limit) && LIKELY(!open->is_stored)) {
        frame_sums_add_instant(&at->sums, open->sum, run->time_ns, at->stop->sample - open->entered.sample,
                               instructions);
        return;
    }
    struct piece_point entered = piece_point_of(&open->entered, &open->run), now = point_at(at);
    u64 elapsed_ns = now.time_ns - entered.time_ns;
    const struct setup *setup = at->pairing->setup;
    if (UNLIKELY((setup->shows_time ? elapsed_ns : instructions) >= setup->selection->survey.threshold) ||
        UNLIKELY(open->is_stored)) {
        store_frame(at->pairing, open, at->stop);
        return;
    }
    at->top->children_ns += elapsed_ns;
    frame_sums_add(&at->sums, open->sum, entered.time_ns, elapsed_ns, open->children_ns,
                   tally_since(now.tally, entered.tally));
}

static ALWAYS_INLINE void rename_surveyed(void *frames, const struct edge *edge)
{
    rename_frame(frames, edge);
    name_path(frames, edge, head_at(frames, 0)->kind);
}

static const struct frame_ops survey_ops = {
    .head = head_at, .push = push_surveyed, .pop = pop_surveyed, .rename = rename_surveyed};

/* ---- Legs ---- */

static NEVER_INLINE void note_new_edge(struct pairing *pairing, const struct edge *edge)
{
    const struct run *run = &pairing->piece->decoded.output.runs.items[pairing->run.index];
    VEC_PUSH(&pairing->piece->new_edges, (struct first_use){edge, run->owner});
}

/*
 * The first loop, for the samples from `first` to before `end`. Returns the end of their stops, and leaves
 * there the last sample. `rows` may be NULL.
 */
static ALWAYS_INLINE struct sample_mark *count_samples(struct pairing *pairing, u64 first, u64 end,
                                                       struct sample_mark *stop, u32 *rows)
{
    const struct edge **samples = pairing->piece->decoded.output.samples.items;
    u64 *counts = pairing->pairer->edge_counts.items, instructions = pairing->now.tally.instructions;
#pragma GCC unroll 4
    for (u64 sample = first; sample < end; sample++) {
        const struct edge *edge = samples[sample];
        u32 index = edge->index;
        size_t step = edge->concerns_stack;
        instructions += edge->instructions;
        if (rows)
            rows[sample] = index;
        *stop = (struct sample_mark){sample, instructions};
        stop += step;
        if (UNLIKELY(++counts[index] == 1))
            note_new_edge(pairing, edge);
    }
    *stop = (struct sample_mark){end - 1, instructions};
    return stop;
}

/* Moves on to the run that has this sample. */
static ALWAYS_INLINE void reach_sample(struct pairing *pairing, u64 sample)
{
    while (UNLIKELY(sample >= pairing->run_end)) {
        const struct trace_output *output = &pairing->piece->decoded.output;
        struct run_mark mark = pairing->run;
        const struct run *run = &output->runs.items[++mark.index];
        mark.time_ns = pairing->setup->shows_time ? run->time_ns : 0;
        mark.cycles += run->cycles;
        pairing->run = mark;
        pairing->run_end = output_run_end(output, mark.index);
    }
}

static void move_to(struct pairing *pairing, const struct sample_mark *stop)
{
    reach_sample(pairing, stop->sample);
    pairing->now = piece_point_of(stop, &pairing->run);
}

/* Leaves one sample to steps.c, and the next ones up to `end` for as long as it wants them. Returns the next.
 */
static u64 take_unpaired(struct pairing *pairing, struct sample_mark stop, u64 end)
{
    struct paired_piece *piece = pairing->piece;
    const struct edge **samples = piece->decoded.output.samples.items;
    for (;; stop.instructions += samples[stop.sample]->instructions) {
        const struct edge *edge = samples[stop.sample];
        pairing->run.uncounted += edge->effect == EFFECT_NOT_A_BRANCH;
        move_to(pairing, &stop);
        if (edge->effect == EFFECT_NOT_A_BRANCH) {
            bitset_add(&pairing->pairer->listed_runs, pairing->run.index);
            paired_piece_note_event(piece, pairing->setup, (u32)stop.sample);
        }
        steps_take_sample(pairing, edge);
        if (++stop.sample == end || !steps_want_next(pairing))
            return stop.sample;
    }
}

/* The second loop. Returns the first stop that the plain rules do not settle, or `end`. */
static ALWAYS_INLINE const struct sample_mark *follow_stops(struct pairing *pairing,
                                                            const struct sample_mark *stop,
                                                            const struct sample_mark *end,
                                                            const struct frame_ops *ops)
{
    struct paired_piece *piece = pairing->piece;
    struct pairer *pairer = pairing->pairer;
    bool is_survey = ops == &survey_ops;
    /* Each stop begins at most one frame. */
    VEC_RESERVE(&pairer->open, LONGEST_LEG);
    if (is_survey)
        frame_sums_reserve(&pairer->sums, LONGEST_LEG + 1);
    else
        VEC_RESERVE(&piece->frames, (size_t)(end - stop) + 1);
    const struct edge **samples = piece->decoded.output.samples.items;
    const struct open_frame *bottom = pairer->open.items;
    u64 threshold = pairing->setup->selection->survey.threshold;
    struct frames_at at = {.pairing = pairing,
                           .top = VEC_LAST(&pairer->open),
                           .frames = piece->frames.items,
                           .frame_count = (u32)piece->frames.count,
                           .sums = pairer->sums,
                           .instant_limit = pairing->setup->shows_time && threshold ? UINT64_MAX : threshold};
    for (at.stop = stop; at.stop < end; at.stop++) {
        const struct edge *edge = samples[at.stop->sample];
        reach_sample(pairing, at.stop->sample);
        /* The sums of a stub's children would stay under the stub when it is renamed. */
        if (UNLIKELY(edge->needs_stack) ||
            (is_survey && edge->effect == EFFECT_CALL && UNLIKELY(at.top->head.is_stub)) ||
            UNLIKELY(!plain_follow(ops, &at, at.top != bottom, edge)))
            break;
    }
    pairer->open.count = (size_t)(at.top - bottom) + 1;
    if (is_survey)
        pairer->sums.end = at.sums.end;
    else
        piece->frames.count = at.frame_count;
    return at.stop;
}

/* Each has a function to itself, so that its loop has all the registers. */
static NEVER_INLINE const struct sample_mark *
follow_in_survey(struct pairing *pairing, const struct sample_mark *stop, const struct sample_mark *end)
{
    return follow_stops(pairing, stop, end, &survey_ops);
}

static NEVER_INLINE const struct sample_mark *
follow_in_whole(struct pairing *pairing, const struct sample_mark *stop, const struct sample_mark *end)
{
    return follow_stops(pairing, stop, end, &whole_ops);
}

static void pair_leg(struct pairing *pairing, u64 first, u64 end)
{
    struct paired_piece *piece = pairing->piece;
    struct sample_mark stops[LONGEST_LEG + 1];
    u32 *rows = piece->has_all_rows ? piece->rows.items : NULL;
    const struct sample_mark *last = rows ? count_samples(pairing, first, end, stops, rows)
                                          : count_samples(pairing, first, end, stops, NULL);
    u64 next = first;
    if (steps_want_next(pairing)) {
        const struct edge *edge = piece->decoded.output.samples.items[first];
        next = take_unpaired(
            pairing, (struct sample_mark){first, pairing->now.tally.instructions + edge->instructions}, end);
    }
    for (const struct sample_mark *stop = stops;; next = take_unpaired(pairing, *stop, end)) {
        while (stop < last && stop->sample < next)
            stop++;
        stop = (pairing->setup->is_survey ? follow_in_survey : follow_in_whole)(pairing, stop, last);
        if (stop == last)
            break;
    }
    move_to(pairing, last);
}

static void pair_legs(struct pairing *pairing, u64 first, u64 end)
{
    for (; first < end; first += LONGEST_LEG)
        pair_leg(pairing, first, min_u64(first + LONGEST_LEG, end));
}

/* ---- Runs ---- */

/* For the samples of the runs from `run` to before `end_run`, which are all selected and have one owner. */
static void pair_samples(struct pairing *pairing, u32 run, u32 end_run)
{
    const struct trace_output *output = &pairing->piece->decoded.output;
    u64 first = output->runs.items[run].first, end = output_run_end(output, end_run - 1);
    pairing->run.uncounted = (u32)(first - 1 - pairing->now.tally.branches);
    pairing->run.index = run - 1;
    pairing->run_end = 0;
    reach_sample(pairing, first);
    chain_mark_list *marks = &pairing->pairer->chain_marks;
    chain_marks_find(marks, pairing->setup, &pairing->piece->decoded, run, end_run);
    VEC_EACH (mark, marks) {
        pair_legs(pairing, first, mark->sample);
        first = mark->sample;
        steps_note_chain(pairing, mark->recorded);
    }
    pair_legs(pairing, first, end);
    steps_pause(pairing);
}

/* Past the runs from `first` on that one thread has run without a break, and that are all selected or all
 * not. */
static u32 end_of_spell(const struct pairing *pairing, u32 first, u32 count)
{
    const struct setup *setup = pairing->setup;
    const struct run *runs = pairing->piece->decoded.output.runs.items;
    u64 until = setup_same_selection_until(setup, runs[first].time_ns);
    u32 end = first + 1;
    if (runs[first].hole || (setup->windows.count && !pairing->piece->decoded.piece->stream))
        return end;
    while (end < count && runs[end].owner == runs[first].owner && !runs[end].hole &&
           runs[end].time_ns <= until)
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
    for (u32 first = 0, end; first < count; first = end) {
        end = end_of_spell(pairing, first, count);
        bitset_add(listed, first);
        const struct run *run = &output->runs.items[first];
        if (run->hole || run_is_dropped(decoded, pairing->setup, run))
            continue;
        if (run->first < output_run_end(output, end - 1))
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
