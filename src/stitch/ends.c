#include "stitch/ends.h"

#include <string.h>

void ends_swap_buffers(struct trace_output *a, struct trace_output *b)
{
    struct trace_output old = *a;
    a->samples = b->samples;
    a->runs = b->runs;
    b->samples = old.samples;
    b->runs = old.runs;
}

static bool has_branch(const struct trace_output *output, size_t run)
{
    u32 end = output_run_end(output, run);
    return ends_first_branch(output, output->runs.items[run].first, end) < end;
}

static size_t first_run_with_branch(const struct trace_output *output)
{
    size_t run = 0;
    while (run < output->runs.count && !has_branch(output, run))
        run++;
    return run;
}

size_t ends_first_inner_run(const struct trace_output *output)
{
    size_t first = first_run_with_branch(output), run = first;
    while (run < output->runs.count &&
           (output->runs.items[run].time_ns == output->runs.items[first].time_ns || !has_branch(output, run)))
        run++;
    return run;
}

size_t ends_first_trailing_run(const struct trace_output *output)
{
    size_t run = output->runs.count - 1;
    while (!has_branch(output, run))
        run--;
    while (run && output->runs.items[run - 1].time_ns == output->runs.items[run].time_ns)
        run--;
    return run;
}

static void copy_runs(struct trace_output *ends, const struct trace_output *whole, size_t run, size_t end_run)
{
    if (run >= end_run)
        return;
    u32 first = whole->runs.items[run].first, count = output_run_end(whole, end_run - 1) - first;
    for (; run < end_run; run++) {
        VEC_PUSH(&ends->runs, whole->runs.items[run]);
        VEC_LAST(&ends->runs)->first += (u32)ends->samples.count - first;
    }
    VEC_RESERVE(&ends->samples, count);
    if (count)
        memcpy(ends->samples.items + ends->samples.count, whole->samples.items + first,
               count * sizeof(struct edge *));
    ends->samples.count += count;
}

void ends_copy(struct trace_output *ends, const struct trace_output *whole, bool for_paces)
{
    size_t count = whole->runs.count;
    size_t head =
        min_u64((for_paces ? ends_first_inner_run(whole) : first_run_with_branch(whole)) + 1, count);
    ends->samples.count = ends->runs.count = 0;
    copy_runs(ends, whole, 0, head);
    if (for_paces && head < count)
        copy_runs(ends, whole, max_u64(ends_first_trailing_run(whole), head), count);
}
