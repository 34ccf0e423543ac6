#include "stitch/paces.h"

#include "base/keyed.h"
#include "image/inlines.h"
#include "stitch/ends.h"

/* With fewer uses than this, merging those of one site would not be worth the time. */
enum { MANY_USES = 1 << 18 };

struct site_use {
    u64 id, count;
};

/* What a run means for the interval that is under way. */
enum verdict {
    RUN_IS_IGNORED, /* it has no branch that counts */
    RUN_GOES_ON,
    RUN_CLOSES,   /* its first branch ends the interval and begins the next */
    RUN_RESTARTS, /* the same, but the one that it ends counts for nothing */
};

/* Brings `start` up to date, and sets `*first` to the run's first branch. */
static ALWAYS_INLINE enum verdict judge_run(struct interval_start *start, const struct decoded_piece *decoded,
                                            const struct setup *setup, const struct run *run, u32 end,
                                            u32 *first)
{
    const struct trace_output *output = &decoded->output;
    *first = ends_first_branch(output, run->first, end);
    if (UNLIKELY(*first == end)) {
        if (run->hole && !output->holes.items[run->hole - 1].is_note)
            start->thread = NULL;
        return RUN_IS_IGNORED;
    }
    const struct owner *owner = &decoded->owners.items[run->owner];
    if (UNLIKELY(!owner->is_selected ||
                 (setup->windows.count && !setup_selects_time(setup, run->time_ns, run->time_ns)))) {
        start->thread = NULL;
        return RUN_IS_IGNORED;
    }
    struct interval_start before = *start;
    *start = (struct interval_start){owner->thread, run->time_ns};
    if (before.thread != owner->thread || before.time_ns > run->time_ns)
        return RUN_RESTARTS;
    if (before.time_ns == run->time_ns)
        return RUN_GOES_ON;
    return output->samples.items[*first]->key.type & BRANCH_BEGIN ? RUN_RESTARTS : RUN_CLOSES;
}

static inline u64 pace_of(u64 elapsed_ns, u64 instructions)
{
    return instructions ? (elapsed_ns << PACE_BITS) / instructions : 0;
}

/* ---- Within a piece ---- */

static bool meets_dwarf(const struct paired_piece *piece)
{
    VEC_EACH (use, &piece->new_edges)
        for (const struct block *block = use->edge->key.block; block; block = block->key.previous)
            if (block->key.region && inlines_are_known(block->key.region->image))
                return true;
    return false;
}

static inline u64 instructions_of(const struct edge *const *sample, const struct edge *const *end)
{
    u64 instructions = 0;
#pragma GCC unroll 8
    for (; sample < end; sample++)
        instructions += (*sample)->instructions;
    return instructions;
}

static inline void add_pace(u64 *paces, const struct edge *const *sample, const struct edge *const *end,
                            u64 elapsed_ns)
{
    u64 pace = pace_of(elapsed_ns, instructions_of(sample, end));
#pragma GCC unroll 8
    for (; sample < end; sample++)
        paces[(*sample)->index] += pace;
}

bool paces_add_inner(struct pacer *pacer, const struct paired_piece *piece, const struct setup *setup)
{
    const struct decoded_piece *decoded = &piece->decoded;
    const struct trace_output *output = &decoded->output;
    pacer->has_met_dwarf = pacer->has_met_dwarf || meets_dwarf(piece);
    if (!pacer->has_met_dwarf || !decoded->piece->stream || decoded->piece->is_lead_in)
        return false;
    paces_extend(&pacer->paces, graph_edge_count(decoded->graph));
    struct interval_start start = {0};
    u32 from = 0, first;
    for (size_t run = ends_first_inner_run(output); run < output->runs.count; run++) {
        u64 began_ns = start.time_ns;
        enum verdict verdict =
            judge_run(&start, decoded, setup, &output->runs.items[run], output_run_end(output, run), &first);
        if (verdict == RUN_CLOSES)
            add_pace(pacer->paces.items, output->samples.items + from, output->samples.items + first + 1,
                     start.time_ns - began_ns);
        if (verdict >= RUN_CLOSES)
            from = first + 1;
    }
    return true;
}

/* ---- Across its ends ---- */

/* A clock that stands still must not make memory grow with the trace. */
static void merge_uses(struct open_interval *open)
{
    KEYED_SORT(&open->uses);
    struct site_use *last = open->uses.items;
    for (size_t i = 1; i < open->uses.count; i++) {
        if (open->uses.items[i].id == last->id)
            last->count += open->uses.items[i].count;
        else
            *++last = open->uses.items[i];
    }
    open->uses.count = (size_t)(last - open->uses.items) + 1;
    VEC_RESERVE(&open->uses, open->uses.count);
}

static void take_samples(const struct outer_paces *outer, const struct trace_output *output, u32 at, u32 end)
{
    struct open_interval *open = outer->open;
    open->instructions += instructions_of(output->samples.items + at, output->samples.items + end);
    if (!outer->is_needed)
        return;
    if (open->uses.count >= MANY_USES && open->uses.capacity - open->uses.count < end - at)
        merge_uses(open);
    for (; at < end; at++) {
        const struct edge *edge = output->samples.items[at];
        if (edge->instructions)
            VEC_PUSH(&open->uses, (struct site_use){outer->ids->by_index[edge->index], 1});
    }
}

static void close_interval(const struct outer_paces *outer, u64 elapsed_ns)
{
    u64 pace = pace_of(elapsed_ns, outer->open->instructions);
    VEC_EACH (use, &outer->open->uses) {
        paces_extend(outer->site_paces, use->id);
        outer->site_paces->items[use->id - 1] += pace * use->count;
    }
}

/* Leaves the samples after its first branch to a worker if `is_inner`. */
static void take_run(const struct outer_paces *outer, const struct decoded_piece *decoded,
                     const struct setup *setup, size_t run, bool is_inner)
{
    const struct trace_output *output = &decoded->output;
    struct open_interval *open = outer->open;
    u64 began_ns = open->start.time_ns;
    u32 first, end = output_run_end(output, run);
    enum verdict verdict = judge_run(&open->start, decoded, setup, &output->runs.items[run], end, &first);
    if (verdict == RUN_CLOSES) {
        take_samples(outer, output, first, first + 1);
        close_interval(outer, open->start.time_ns - began_ns);
    }
    if (verdict >= RUN_CLOSES) {
        open->instructions = open->uses.count = 0;
        first++;
    }
    if (verdict != RUN_IS_IGNORED && !is_inner)
        take_samples(outer, output, first, end);
}

void paces_add_outer(const struct outer_paces *outer, const struct decoded_piece *decoded,
                     const struct setup *setup)
{
    const struct trace_output *output = &decoded->output;
    if (!decoded->piece->follows_another || decoded->piece->is_lead_in)
        outer->open->start.thread = NULL;
    if (decoded->piece->is_lead_in)
        return;
    size_t inner = ends_first_inner_run(output);
    for (size_t run = 0; run < output->runs.count && run <= inner; run++)
        take_run(outer, decoded, setup, run, run == inner);
    if (inner == output->runs.count)
        return;
    outer->open->start.thread = NULL;
    for (size_t run = ends_first_trailing_run(output); run < output->runs.count; run++)
        take_run(outer, decoded, setup, run, false);
}
