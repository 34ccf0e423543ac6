#include "plan/plan.h"

#include "perfdata/clock.h"
#include "perfdata/recording.h"
#include "perfdata/sample.h"
#include "plan/cutter.h"

/* About 30,000 branches: enough to outweigh the cost of stitching, few enough to stay in a core's cache. */
enum { USUAL_PIECE_SIZE = 24 << 10, SAMPLES_PER_PIECE = 2048 };

struct planner {
    struct plan *plan;
    const struct flow_setup *setup;
    size_t piece_size;
    cut_list *cuts; /* for each stream */
};

static void join_stream(void *context, size_t index)
{
    const struct planner *planner = context;
    size_t count;
    stream_init(&planner->plan->streams[index],
                &recording_aux_streams(planner->setup->recording, &count)[index], planner->setup);
}

void plan_join_streams(struct plan *plan, const struct flow_setup *setup, struct pool *pool)
{
    *plan = (struct plan){0};
    recording_aux_streams(setup->recording, &plan->stream_count);
    plan->streams = mem_alloc(plan->stream_count, sizeof *plan->streams);
    pool_for_each(pool, plan->stream_count, join_stream, &(struct planner){.plan = plan, .setup = setup});
}

static void cut_one_stream(void *context, size_t index)
{
    const struct planner *planner = context;
    planner->cuts[index] = cut_stream(&planner->plan->streams[index], planner->setup, planner->piece_size);
}

u64 plan_sample_order(const struct flow_setup *setup, size_t index)
{
    if (recording_is_timed(setup->recording))
        return recording_sample_moment(setup->recording, index);
    struct sample sample;
    recording_sample(setup->recording, index, &sample);
    return setup->has_clock ? sample.origin.time_ns : 0;
}

static void cut_samples(struct plan *plan, const struct flow_setup *setup)
{
    size_t count = recording_sample_count(setup->recording);
    for (size_t first = 0; first < count; first += SAMPLES_PER_PIECE) {
        size_t size = min_u64(count - first, SAMPLES_PER_PIECE);
        VEC_PUSH(&plan->cuts, (struct cut){.offset = first,
                                           .size = size,
                                           .floor = plan_sample_order(setup, first),
                                           .ceiling = plan_sample_order(setup, first + size - 1),
                                           .number = first});
    }
}

static int compare_cuts(const void *left, const void *right)
{
    const struct cut *a = left, *b = right;
    if (a->floor != b->floor)
        return compare_u64(a->floor, b->floor);
    return a->stream != b->stream ? compare_u64((uintptr_t)a->stream, (uintptr_t)b->stream)
                                  : compare_u64(a->number, b->number);
}

/* ---- Windows and shards ---- */

/* When a piece ends, as near as can be told without decoding it. */
static u64 end_of(const struct cut *cut, const struct flow_setup *setup)
{
    if (cut->ceiling != UINT64_MAX)
        return cut->ceiling;
    const struct aux_extent *last = VEC_LAST(&cut->stream->parts)->extent;
    if (last->latest != MOMENT_NEVER && (setup->moment_is_time || !setup->has_clock))
        return last->latest;
    return setup->has_clock && last->reference_tsc
               ? tsc_to_ns(recording_clock(setup->recording), last->reference_tsc)
               : cut->floor;
}

static struct time_window covered_time(const struct plan *plan, const struct flow_setup *setup)
{
    struct time_window all = {0};
    VEC_EACH (cut, &plan->cuts) {
        all.from = all.from ? all.from : cut->floor;
        all.to = max_u64(all.to, max_u64(cut->floor, end_of(cut, setup)));
    }
    return all;
}

static int compare_windows(const void *a, const void *b)
{
    return compare_u64(((const struct time_window *)a)->from, ((const struct time_window *)b)->from);
}

static u64 weight_of(const struct cut *cut)
{
    return cut->size + 1;
}

/* The first piece of a shard, which is from 0. Shards have about as much trace each, not as much time. */
static size_t first_of_shard(const struct plan *plan, u32 shard, u32 shard_count)
{
    unsigned __int128 total = 0, before = 0;
    VEC_EACH (cut, &plan->cuts)
        total += weight_of(cut);
    size_t first = 0;
    while (before * shard_count < total * shard)
        before += weight_of(&plan->cuts.items[first++]);
    return first;
}

static u64 start_of_shard(const struct plan *plan, u32 shard, u32 shard_count)
{
    size_t first = first_of_shard(plan, shard, shard_count);
    return !shard ? 0 : first < plan->cuts.count ? max_u64(plan->cuts.items[first].floor, 1) : UINT64_MAX;
}

static void add_window(struct flow_setup *setup, struct time_window window)
{
    struct time_window *last = setup->windows.count ? VEC_LAST(&setup->windows) : NULL;
    if (window.from > window.to)
        return;
    if (last && (window.from <= last->to || window.from == last->to + 1))
        last->to = max_u64(last->to, window.to);
    else
        VEC_PUSH(&setup->windows, window);
}

static void set_windows(const struct plan *plan, struct flow_setup *setup)
{
    const struct selection *selection = setup->selection;
    struct time_window all = covered_time(plan, setup), limit = {.to = UINT64_MAX};
    bool shards_by_time = selection->shard_count && setup->has_clock;
    if (!selection->windows.count && !shards_by_time)
        return;
    if (shards_by_time) {
        limit.from = start_of_shard(plan, selection->shard - 1, selection->shard_count);
        limit.to = start_of_shard(plan, selection->shard, selection->shard_count) - 1;
    }
    VEC(struct time_window) asked = {0};
    VEC_EACH (window, &selection->windows)
        VEC_PUSH(&asked, time_window_in_ns(*window, all));
    if (!asked.count)
        VEC_PUSH(&asked, limit);
    VEC_SORT(&asked, compare_windows);
    VEC_EACH (window, &asked)
        add_window(setup, (struct time_window){.from = max_u64(window->from, limit.from),
                                               .to = min_u64(window->to, limit.to)});
    VEC_FREE(&asked);
    if (!setup->windows.count)
        add_window(setup,
                   (struct time_window){.from = UINT64_MAX, .to = UINT64_MAX}); /* which nothing is in */
}

static void keep_selected(struct plan *plan, const struct flow_setup *setup)
{
    const struct selection *selection = setup->selection;
    size_t first = 0, end = plan->cuts.count, kept = plan->cuts.count;
    if (selection->shard_count && !setup->has_clock) {
        first = first_of_shard(plan, selection->shard - 1, selection->shard_count);
        end = first_of_shard(plan, selection->shard, selection->shard_count);
    }
    bool *wants_lead_in = mem_zalloc(plan->stream_count + 1, sizeof *wants_lead_in);
    for (size_t i = plan->cuts.count; i-- > 0;) {
        struct cut cut = plan->cuts.items[i];
        bool *wants = &wants_lead_in[cut.stream ? (size_t)(cut.stream - plan->streams) : plan->stream_count];
        bool is_selected = i >= first && i < end && setup_selects_time(setup, cut.floor, cut.ceiling) &&
                           (!cut.stream || setup_selects_cpu(setup, cut.stream->aux->cpu));
        cut.is_lead_in = !is_selected;
        if (is_selected || *wants)
            plan->cuts.items[--kept] = cut;
        *wants = is_selected && cut.follows_another;
    }
    free(wants_lead_in);

    size_t count = plan->cuts.count - kept;
    for (size_t i = 0; i < count; i++) {
        struct cut *cut = &plan->cuts.items[i];
        *cut = plan->cuts.items[kept + i];
        cut->number = i;
        cut->rank = (u64)(cut->stream ? cut->stream - plan->streams + 1 : 0) << 32 | i;
        plan->size += cut->stream ? cut->size : 0;
    }
    plan->cuts.count = count;
}

static void find_blind_spot(struct plan *plan, const struct flow_setup *setup, const struct cut *first)
{
    i32 cpu = first->stream->aux->cpu;
    if (!setup_selects_cpu(setup, cpu))
        VEC_PUSH(&plan->blind_spots, (struct blind_spot){cpu, MOMENT_NEVER});
    else if (first->gap_before)
        VEC_PUSH(&plan->blind_spots, (struct blind_spot){cpu, first->floor});
}

void plan_cut(struct plan *plan, struct flow_setup *setup, struct pool *pool, size_t piece_size)
{
    struct planner planner = {plan, setup, piece_size ? piece_size : USUAL_PIECE_SIZE,
                              mem_zalloc(plan->stream_count, sizeof *planner.cuts)};
    pool_for_each(pool, plan->stream_count, cut_one_stream, &planner);
    for (size_t i = 0; i < plan->stream_count; i++) {
        find_blind_spot(plan, setup, planner.cuts[i].items);
        VEC_EACH (cut, &planner.cuts[i])
            VEC_PUSH(&plan->cuts, *cut);
        VEC_FREE(&planner.cuts[i]);
    }
    free(planner.cuts);
    cut_samples(plan, setup);
    VEC_SORT(&plan->cuts, compare_cuts);
    set_windows(plan, setup);
    keep_selected(plan, setup);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->stream_count; i++)
        stream_free(&plan->streams[i]);
    free(plan->streams);
    VEC_FREE(&plan->cuts);
    VEC_FREE(&plan->blind_spots);
}
