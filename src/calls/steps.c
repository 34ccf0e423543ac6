#include "calls/steps.h"

#include "trace/inline_script.h"

/* No frame is open but the one that stands for the top of the thread's stack. */
static void begin_afresh(struct pairing *pairing)
{
    struct pairer *pairer = pairing->pairer;
    u32 sum = pairing->setup->is_survey ? frame_sums_begin_tree(&pairer->sums) : 0;
    pairing->placed_depth = pairing->setup->is_survey ? 0 : SIZE_MAX;
    pairer->open.count = 0;
    VEC_PUSH(&pairer->open, (struct open_frame){.sum = sum});
}

void steps_begin(struct pairing *pairing)
{
    pairing->needs_step = true;
    if (pairing->setup->is_survey)
        frame_sums_begin_piece(&pairing->pairer->sums);
    begin_afresh(pairing);
}

/* ---- Handing over ---- */

static void push_step(struct pairing *pairing, struct stack_step step)
{
    step.edge = pairing->piece->decoded.output.samples.items[step.place.sample];
    VEC_PUSH(&pairing->piece->steps, step);
    bitset_add(&pairing->pairer->listed_runs, step.place.run);
    pairing->last_step = step.place;
}

/* In a survey there may be time but no frames. */
static void hand_over_paired(struct pairing *pairing, u32 end, u64 elapsed_ns)
{
    u32 first = pairing->handed_over;
    if (first < end || elapsed_ns)
        push_step(pairing,
                  (struct stack_step){
                      .kind = STEP_PAIRED,
                      .place = first < end ? pairing->piece->frames.items[first].entered : pairing->last_step,
                      .paired = {.first = first, .count = end - first, .elapsed_ns = elapsed_ns}});
    pairing->handed_over = end;
}

static void hand_over_sums(struct pairing *pairing)
{
    const struct frame_sums *sums = &pairing->pairer->sums;
    u32 count = pairing->setup->is_survey ? frame_sums_tree_size(sums) : 0;
    if (count)
        push_step(pairing, (struct stack_step){.kind = STEP_SUMS,
                                               .place = pairing->last_step,
                                               .paired = {.first = sums->tree_start + 1, .count = count}});
}

/* In order of entry: each open frame, and between those the subtrees that have ended. */
static void hand_over(struct pairing *pairing)
{
    struct paired_piece *piece = pairing->piece;
    const struct open_frame *open = pairing->pairer->open.items;
    size_t last = pairing->pairer->open.count - 1;
    hand_over_sums(pairing);
    for (size_t depth = 1; depth <= last; depth++) {
        bool has_place = depth <= pairing->placed_depth;
        hand_over_paired(pairing, has_place ? open[depth].index : (u32)piece->frames.count,
                         open[depth - 1].children_ns);
        struct piece_point entered = piece_point_of(&open[depth].entered, &open[depth].run);
        push_step(pairing, (struct stack_step){.kind = STEP_OPEN,
                                               .place = entered.place,
                                               .tally = entered.tally,
                                               .open = open[depth].head});
        if (has_place)
            piece->frames.items[pairing->handed_over++] = (struct paired_frame){0};
    }
    hand_over_paired(pairing, (u32)piece->frames.count, open[last].children_ns);
    begin_afresh(pairing);
}

static void add_step(struct pairing *pairing, struct stack_step step)
{
    hand_over(pairing);
    step.place = pairing->now.place;
    step.tally = pairing->now.tally;
    push_step(pairing, step);
}

/* ---- Samples ---- */

/*
 * Whether an inlined frame may be open where the edge leads. A plain return need not say so, since the
 * stretch after it needs the stack anyway (inline_script_follows_call()).
 */
static bool may_lead_into_inlined(const struct edge *edge)
{
    if (edge->effect != EFFECT_NONE)
        return edge->effect != EFFECT_CALL && edge->needs_stack;
    return (edge->inlines && edge->inlines->leaves_open) ||
           (edge->key.block && edge->key.block->loads_stack_pointer);
}

/* Since the thread's sample before, if the piece has that. */
static u64 elapsed_before(const struct pairing *pairing)
{
    struct sample_place place = pairing->now.place;
    const struct run *run = &pairing->piece->decoded.output.runs.items[place.run];
    bool follows_own_run = place.run && place.sample == run->first && run[-1].owner == run->owner;
    return follows_own_run && pairing->setup->shows_time ? run->time_ns - run[-1].time_ns : 0;
}

static void take_branch(struct pairing *pairing, const struct edge *edge)
{
    const struct inline_scope *steady_scope = edge->inlines ? edge->inlines->steady_scope : NULL;
    if (steady_scope && steady_scope == pairing->steady_scope && !pairing->needs_step)
        return;
    bool follows_inlines = pairing->setup->selection->follows_inlines;
    add_step(pairing, (struct stack_step){.kind = STEP_SAMPLE,
                                          .elapsed_ns = follows_inlines ? elapsed_before(pairing) : 0});
    pairing->needs_step = edge->effect == EFFECT_END;
    pairing->steady_scope = steady_scope;
    pairing->watches_inlines = follows_inlines && may_lead_into_inlined(edge);
    pairing->piece->first_branch = (u32)min_u64(pairing->piece->first_branch, pairing->now.place.sample);
}

void steps_take_sample(struct pairing *pairing, const struct edge *edge)
{
    if (edge->effect != EFFECT_NOT_A_BRANCH) {
        if (pairing->setup->follows_calls)
            take_branch(pairing, edge);
    } else if (pairing->piece->decoded.piece->stream && setup_wants_stack(pairing->setup, edge)) {
        add_step(pairing, (struct stack_step){.kind = STEP_SAMPLE});
    }
}

/* Where a step is needed anyway, the thread has paused, and the stitcher finds its stack as it was left. */
void steps_note_chain(struct pairing *pairing, u64 recorded)
{
    if (!pairing->needs_step)
        add_step(pairing, (struct stack_step){.kind = STEP_CHAIN, .recorded = recorded});
}

void steps_pause(struct pairing *pairing)
{
    if (!pairing->needs_step)
        add_step(pairing, (struct stack_step){.kind = STEP_PAUSE});
    pairing->needs_step = true;
}
