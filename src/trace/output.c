#include "trace/output.h"

#include <string.h>

void output_clear(struct trace_output *output)
{
    output->samples.count = output->runs.count = output->holes.count = 0;
    output->extras.count = output->callers.count = output->details.count = output->cuts.count = 0;
    output->open_block = NULL;
    output->open_cycles = 0;
}

void output_free(struct trace_output *output)
{
    VEC_FREE(&output->samples);
    VEC_FREE(&output->runs);
    VEC_FREE(&output->holes);
    VEC_FREE(&output->extras);
    VEC_FREE(&output->callers);
    VEC_FREE(&output->details);
    VEC_FREE(&output->cuts);
}

void output_begin_run(struct trace_output *output, u64 time_ns, u32 owner, u32 state, u64 cycles)
{
    struct run run = {time_ns, cycles, (u32)output->samples.count, owner, state, 0, 0};
    if (output->runs.count) {
        struct run *last = VEC_LAST(&output->runs);
        run.time_ns = max_u64(time_ns, last->time_ns);
        if (last->first == run.first) { /* it got no sample */
            run.cycles += last->owner == owner ? last->cycles : 0;
            *last = run;
            return;
        }
        if (run.time_ns == last->time_ns && owner == last->owner && state == last->state && !cycles)
            return;
    }
    VEC_PUSH(&output->runs, run);
}

static void add_empty_run(struct trace_output *output)
{
    struct run last = *VEC_LAST(&output->runs);
    VEC_PUSH(&output->runs, (struct run){.time_ns = last.time_ns,
                                         .first = (u32)output->samples.count,
                                         .owner = last.owner,
                                         .state = last.state});
}

/* The last run if it has no sample yet, or else a new one like it. */
static struct run *empty_run(struct trace_output *output)
{
    if (VEC_LAST(&output->runs)->first != output->samples.count)
        add_empty_run(output);
    return VEC_LAST(&output->runs);
}

void output_add_with_extra(struct trace_output *output, const struct edge *edge, struct sample_extra extra)
{
    VEC_PUSH(&output->extras, extra);
    empty_run(output)->extra = (u32)output->extras.count;
    output_add(output, edge);
    add_empty_run(output);
}

void output_add_detail(struct trace_output *output, struct detail detail)
{
    detail.sample = output->samples.count - 1;
    VEC_PUSH(&output->details, detail);
}

struct hole hole_for_missing_code(const struct region *region, u64 ip)
{
    struct hole hole = {.kind = PROBLEM_MISSING_CODE, .ip = ip, .image = region ? region->image : NULL};
    if (!region)
        hole.cause = "no record maps code at this address";
    else if (region->image->problem)
        hole.kind = region->image->problem;
    else if (image_is_patched_at(region->image, region_offset_of(region, ip)))
        return (struct hole){.kind = hole.kind,
                             .ip = ip,
                             .image = hole.image,
                             .remedy = region->image->remedy,
                             .cause = "the kernel patches this function, so the file's code is not what ran"};
    else
        hole.cause = "the file has no code at this address";
    return hole;
}

/* Code that is missing stays missing at each address that the trace gives within it. */
static bool prolongs_earlier_hole(const struct trace_output *output, const struct hole *hole)
{
    enum { HOLES_TO_LOOK_BACK = 16 }; /* keeps a long row of holes linear */
    if (hole->kind != PROBLEM_MISSING_CODE && hole->kind != PROBLEM_WRONG_CODE && !hole->is_sequel)
        return false;
    const struct run *last = VEC_LAST(&output->runs);
    for (const struct run *run = last; run-- > output->runs.items && run->first == last->first;) {
        const struct hole *earlier = &output->holes.items[run->hole - 1];
        if (run->owner != last->owner)
            return false;
        if (earlier->kind == hole->kind && earlier->image == hole->image)
            return true;
        if (last - run > HOLES_TO_LOOK_BACK)
            return false;
    }
    return false;
}

void output_add_hole(struct trace_output *output, struct hole hole)
{
    struct run *run = empty_run(output);
    if (prolongs_earlier_hole(output, &hole))
        return;
    VEC_PUSH(&output->holes, hole);
    run->hole = (u32)output->holes.count;
    run->cycles = 0;
    add_empty_run(output);
}

void output_rewind(struct trace_output *output, size_t sample_count, size_t run_count)
{
    size_t count = output->runs.count;
    while (count > max_u64(run_count, 1) && output->runs.items[count - 2].first >= sample_count)
        count--;
    /* A run that is left empty keeps the time and owner of the first sample taken back. */
    struct run *last = &output->runs.items[count - 1];
    if (last->first >= sample_count)
        *last = (struct run){
            .time_ns = last->time_ns, .first = (u32)sample_count, .owner = last->owner, .state = last->state};
    output->runs.count = count;
    output->samples.count = sample_count;
    while (output->details.count && VEC_LAST(&output->details)->sample >= sample_count)
        output->details.count--;
    while (output->cuts.count && VEC_LAST(&output->cuts)->sample >= sample_count)
        output->cuts.count--;
}

/* The first branch from a sample on; the number of samples if there is none. */
static size_t next_branch(const struct trace_output *output, size_t sample)
{
    while (sample < output->samples.count && output->samples.items[sample]->key.event != EVENT_BRANCHES)
        sample++;
    return sample;
}

void output_mend_cuts(struct trace_output *output, struct graph *graph)
{
    const struct stretch_cut *cuts = output->cuts.items;
    size_t first = 0;
    for (size_t end = 0; first < output->cuts.count; first = end) {
        size_t branch = next_branch(output, cuts[first].sample);
        while (end < output->cuts.count && cuts[end].sample <= branch)
            end++;
        if (branch < output->samples.count)
            output->samples.items[branch] =
                stretch_mend_edge(graph, cuts + first, end - first, output->samples.items[branch]);
        else if (output->open_block)
            output->open_block = stretch_mend(graph, cuts + first, end - first, output->open_block);
        else
            break; /* its branch is yet to come */
    }
    output->cuts.count -= first;
    if (first)
        memmove(output->cuts.items, cuts + first, output->cuts.count * sizeof *cuts);
}

void output_abandon_stretch(struct trace_output *output)
{
    while (output->cuts.count &&
           next_branch(output, VEC_LAST(&output->cuts)->sample) == output->samples.count)
        output->cuts.count--;
}

void output_limit_time(struct trace_output *output, u64 time_ns)
{
    for (size_t i = output->runs.count; i-- > 0 && output->runs.items[i].time_ns > time_ns;)
        output->runs.items[i].time_ns = time_ns;
}
