#include "plan/plan.h"

#include "perfdata/recording.h"
#include "perfdata/sample.h"
#include "plan/cutter.h"
#include "plan/guest_clocks.h"
#include "plan/windows.h"

/* About 30,000 branches: enough to outweigh the cost of stitching, few enough to stay in a core's cache. */
enum { USUAL_PIECE_SIZE = 24 << 10, SAMPLES_PER_PIECE = 2048 };

struct planner {
    struct plan *plan;
    const struct setup *setup;
    size_t piece_size;
    piece_list *pieces; /* for each stream */
};

static void join_stream(void *context, size_t index)
{
    const struct planner *planner = context;
    stream_init(&planner->plan->streams[index], index, planner->setup);
}

static void cut_one_stream(void *context, size_t index)
{
    const struct planner *planner = context;
    planner->pieces[index] = cut_stream(&planner->plan->streams[index], planner->setup, planner->piece_size);
}

u64 plan_sample_order(const struct setup *setup, size_t index)
{
    if (recording_is_timed(setup->recording))
        return recording_sample_moment(setup->recording, index);
    struct sample sample;
    recording_sample(setup->recording, index, &sample);
    return setup->has_clock ? sample.origin.time_ns : 0;
}

static void cut_samples(struct plan *plan, const struct setup *setup)
{
    size_t count = recording_sample_count(setup->recording);
    for (size_t first = 0; first < count; first += SAMPLES_PER_PIECE) {
        size_t size = min_u64(count - first, SAMPLES_PER_PIECE);
        VEC_PUSH(&plan->pieces, (struct piece){.offset = first,
                                               .size = size,
                                               .earliest = plan_sample_order(setup, first),
                                               .latest = plan_sample_order(setup, first + size - 1),
                                               .number = first});
    }
}

/* 0 for ordinary samples, else the stream's index plus 1. */
static u64 source_of(const struct piece *piece)
{
    return piece->stream ? piece->stream->index + 1 : 0;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    if (a->earliest != b->earliest)
        return compare_u64(a->earliest, b->earliest);
    return a->stream != b->stream ? compare_u64(source_of(a), source_of(b))
                                  : compare_u64(a->number, b->number);
}

/* Drops the pieces that hold nothing selected, but for the one before each range that is kept. */
static void keep_selected(struct plan *plan, const struct setup *setup)
{
    const struct selection *selection = setup->selection;
    piece_list *pieces = &plan->pieces;
    size_t first = 0, end = pieces->count, kept_from = pieces->count;
    if (selection->shard_count && !setup->has_clock) {
        first = windows_first_of_shard(pieces, selection->shard - 1, selection->shard_count);
        end = windows_first_of_shard(pieces, selection->shard, selection->shard_count);
    }
    /* Going backwards, since a piece is a lead-in for the sake of a later one. */
    bool *wants_lead_in = mem_zalloc(plan->stream_count + 1, sizeof *wants_lead_in);
    for (size_t i = pieces->count; i-- > 0;) {
        struct piece piece = pieces->items[i];
        bool *wants = &wants_lead_in[source_of(&piece)];
        bool is_selected = i >= first && i < end && setup_selects_time(setup, piece.earliest, piece.latest) &&
                           (!piece.stream || setup_selects_cpu(setup, piece.stream->aux->cpu));
        piece.is_lead_in = !is_selected;
        if (is_selected || *wants)
            pieces->items[--kept_from] = piece;
        *wants = is_selected && piece.follows_another;
    }
    free(wants_lead_in);

    pieces->count -= kept_from;
    for (size_t i = 0; i < pieces->count; i++) {
        struct piece *piece = &pieces->items[i];
        *piece = pieces->items[kept_from + i];
        piece->number = i;
        piece->rank = source_of(piece) << 32 | i;
        plan->size += piece->stream ? piece->size : 0;
    }
}

static void find_blind_spot(struct plan *plan, const struct setup *setup, const struct piece *first)
{
    i32 cpu = first->stream->aux->cpu;
    if (!setup_selects_cpu(setup, cpu))
        VEC_PUSH(&plan->blind_spots, (struct blind_spot){cpu, MOMENT_NEVER});
    else if (first->gap_before)
        VEC_PUSH(&plan->blind_spots, (struct blind_spot){cpu, first->earliest});
}

static void cut_streams(struct planner *planner, struct pool *pool)
{
    struct plan *plan = planner->plan;
    planner->pieces = mem_zalloc(plan->stream_count, sizeof *planner->pieces);
    pool_for_each(pool, plan->stream_count, cut_one_stream, planner);
    for (size_t i = 0; i < plan->stream_count; i++) {
        find_blind_spot(plan, planner->setup, planner->pieces[i].items);
        VEC_EACH (piece, &planner->pieces[i])
            VEC_PUSH(&plan->pieces, *piece);
        VEC_FREE(&planner->pieces[i]);
    }
    free(planner->pieces);
}

void plan_make(struct plan *plan, struct setup *setup, struct pool *pool, size_t piece_size,
               problem_list *problems)
{
    struct planner planner = {
        .plan = plan, .setup = setup, .piece_size = piece_size ? piece_size : USUAL_PIECE_SIZE};
    *plan = (struct plan){0};
    recording_aux_streams(setup->recording, &plan->stream_count);
    plan->streams = mem_alloc(plan->stream_count, sizeof *plan->streams);
    pool_for_each(pool, plan->stream_count, join_stream, &planner);
    for (size_t i = 0, first = 0; setup->selection->zoom && i < plan->stream_count; i++) {
        plan->streams[i].zoom_notes = setup->selection->zoom->extents.items + first;
        first += plan->streams[i].extents.count;
    }
    guest_clocks_settle(setup, plan->streams, plan->stream_count, pool, problems);
    cut_streams(&planner, pool);
    cut_samples(plan, setup);
    if (setup_can_place_samples(setup))
        setup->bare_samples = bare_samples_find(setup->recording, setup->traces_kernel);
    VEC_SORT(&plan->pieces, compare_pieces);
    windows_set(setup, &plan->pieces);
    keep_selected(plan, setup);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->stream_count; i++)
        stream_free(&plan->streams[i]);
    free(plan->streams);
    VEC_FREE(&plan->pieces);
    VEC_FREE(&plan->blind_spots);
}
