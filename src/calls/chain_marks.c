#include "calls/chain_marks.h"

#include "base/keyed.h"

/* A piece's last run is taken to last no longer, in case the trace ends with it. */
enum { LONGEST_LAST_RUN_NS = 100000 };

/* The address of a tracepoint's sample is where a call, which is still under way, returns to. */
static bool holds_address(const struct edge *edge, u64 ip)
{
    const struct block *block = edge->key.block;
    return block && edge->key.event == EVENT_BRANCHES &&
           ((ip <= edge->key.ip && ip >= block_stretch_start(block)) ||
            ((edge->key.type & (BRANCH_CALL | BRANCH_ASYNC)) == BRANCH_CALL && ip == block->next));
}

static u64 end_time_of(const struct decoded_piece *decoded, u32 run)
{
    const struct run *own = &decoded->output.runs.items[run];
    if (own < VEC_LAST(&decoded->output.runs) && own[1].first < decoded->output.samples.count)
        return own[1].time_ns;
    return min_u64(decoded->piece->latest, range_end(own->time_ns, LONGEST_LAST_RUN_NS));
}

/* `after` is the first run that is not earlier than the sample, or `end`. Its first stretch began before. */
static void mark_sample(chain_mark_list *marks, const struct decoded_piece *decoded,
                        const struct bare_sample *bare, u32 first, u32 after, u32 end)
{
    const struct trace_output *output = &decoded->output;
    u32 oldest = after - 1;
    while (oldest > first && range_end(output->runs.items[oldest].time_ns, LONGEST_SKID_NS) > bare->time_ns)
        oldest--;
    u64 past = min_u64(output_run_end(output, after - 1) + 1, output_run_end(output, end - 1));
    for (u64 sample = past; sample-- > output->runs.items[oldest].first;) {
        if (holds_address(output->samples.items[sample], bare->ip)) {
            VEC_PUSH(marks, (struct chain_mark){sample, bare->index});
            return;
        }
    }
}

void chain_marks_find(chain_mark_list *marks, const struct setup *setup, const struct decoded_piece *decoded,
                      u32 first, u32 end)
{
    marks->count = 0;
    const struct run *runs = decoded->output.runs.items;
    const struct owner *owner = &decoded->owners.items[runs[first].owner];
    if (!setup->bare_samples.count || !decoded->piece->stream ||
        owner->thread->machine != timeline_host(setup->timeline))
        return;
    const struct bare_sample *bare_end,
        *bare = bare_samples_of(&setup->bare_samples, owner->thread->tid, runs[first].time_ns, &bare_end);
    u64 until_ns = range_end(end_time_of(decoded, end - 1), LONGEST_SKID_NS);
    for (u32 after = first + 1; bare < bare_end && bare->time_ns <= until_ns; bare++) {
        while (after < end && runs[after].time_ns < bare->time_ns)
            after++;
        if (bare->cpu < 0 || owner->cpu < 0 || bare->cpu == owner->cpu)
            mark_sample(marks, decoded, bare, first, after, end);
    }
    KEYED_SORT(marks);
}
