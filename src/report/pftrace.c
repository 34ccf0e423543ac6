#include "report/pftrace.h"

#include "base/heap.h"
#include "report/pftrace_calls.h"
#include "report/pftrace_instants.h"
#include "report/turns.h"

/* Keeps the longest lengths that it is given: one more than there is room for. */
struct budget {
    u64 room, count;
    heap longest;
};

static void take_length(void *context, u64 length)
{
    struct budget *budget = context;
    budget->count++;
    if (budget->longest.count <= budget->room)
        heap_push(&budget->longest, (struct heap_entry){.key = length});
    else if (length > budget->longest.items[0].key)
        heap_replace(&budget->longest, (struct heap_entry){.key = length});
}

/* All of one length go or stay together, so that no call is kept without its caller. */
static u64 settle_budget(const struct budget *budget, struct pftrace_omissions *omissions)
{
    if (budget->count <= budget->room)
        return 0;
    omissions->shortest_kept_ns = budget->longest.items[0].key + 1;
    omissions->short_slices = budget->count;
    VEC_EACH (entry, &budget->longest)
        omissions->short_slices -= entry->key >= omissions->shortest_kept_ns;
    return omissions->shortest_kept_ns;
}

struct traced_threads {
    const struct tracks *tracks;
    bool *has_calls; /* by a track's index */
};

static void take_traced(void *context, sqlite3_stmt *row)
{
    const struct traced_threads *traced = context;
    const struct track *track = tracks_find(traced->tracks, sqlite3_column_int64(row, 0));
    if (track)
        traced->has_calls[track->index] = true;
}

/* A recording has the switches of all that ran on its CPUs, but only a thread with calls gets a track for its
 * waits. */
static bool is_shown(const struct traced_threads *traced, const struct turn *turn)
{
    const struct track *track = tracks_find(traced->tracks, turn->thread_id);
    return track && (turn->state == TURN_RUNNING ? turn->cpu >= 0 : traced->has_calls[track->index]);
}

static bool read_shown_turns(struct pftrace *timeline, turn_list *turns, struct error *error)
{
    struct traced_threads traced = {&timeline->tracks, mem_zalloc(timeline->tracks.list.count, sizeof(bool))};
    bool is_read = scope_each_row(timeline->scope, "SELECT DISTINCT thread_id FROM call_path_totals",
                                  take_traced, &traced, error) &&
                   turns_read(timeline->scope, turns, error);
    size_t kept = 0;
    VEC_EACH (turn, turns)
        if (is_shown(&traced, turn))
            turns->items[kept++] = *turn;
    turns->count = kept;
    free(traced.has_calls);
    return is_read;
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->from_ns != b->from_ns ? compare_u64(a->from_ns, b->from_ns)
                                    : compare_u64((u64)a->thread_id, (u64)b->thread_id);
}

static void write_turn(struct pftrace *timeline, const struct turn *turn)
{
    const struct track *track = tracks_find(&timeline->tracks, turn->thread_id);
    bool is_running = turn->state == TURN_RUNNING;
    struct track_event event = {.type = EVENT_BEGIN,
                                .track_id = is_running ? pftrace_cpu_lane(timeline, turn->cpu, LANE_CPU)
                                                       : pftrace_thread_lane(timeline, track, LANE_WAITS),
                                .time_ns = turn->from_ns,
                                .category = is_running ? "cpu" : "off-cpu",
                                .name = is_running                      ? track->name
                                        : turn->state == TURN_PREEMPTED ? "preempted"
                                                                        : "off CPU",
                                .arguments = {{"tid", NULL, track->true_tid}}};
    track_events_add(pftrace_events(timeline), &event);
    track_events_add(
        pftrace_events(timeline),
        &(struct track_event){.type = EVENT_END, .track_id = event.track_id, .time_ns = turn->to_ns});
}

static bool write_slices(struct pftrace *timeline, u64 shortest_ns, u64 room, struct error *error)
{
    struct budget budget = {.room = room};
    turn_list turns = {0};
    struct pftrace_calls *calls = pftrace_calls_open(timeline, shortest_ns);
    bool is_written = read_shown_turns(timeline, &turns, error) &&
                      pftrace_calls_measure(calls, take_length, &budget, error);
    if (is_written && !budget.count && !timeline->events)
        is_written = scope_refuse_empty(timeline->scope, error);
    VEC_EACH (turn, &turns)
        take_length(&budget, turn->to_ns - turn->from_ns);
    u64 least_length = settle_budget(&budget, &timeline->omissions);
    is_written = is_written && pftrace_calls_write(calls, least_length, error);
    VEC_SORT(&turns, compare_turns); /* so that on a CPU, one's end comes before the next one's beginning */
    VEC_EACH (turn, &turns)
        if (is_written && turn->to_ns - turn->from_ns >= least_length)
            write_turn(timeline, turn);
    pftrace_calls_close(calls);
    VEC_FREE(&turns);
    VEC_FREE(&budget.longest);
    return is_written;
}

bool pftrace_write(FILE *out, const struct scope *scope, struct pftrace_limits limits,
                   struct pftrace_omissions *omissions, struct error *error)
{
    struct pftrace timeline = {.scope = scope, .out = out};
    u64 for_instants = limits.slices / 4, left = for_instants;
    bool is_written =
        tracks_read(&timeline.tracks, scope, error) && pftrace_write_instants(&timeline, &left, error) &&
        write_slices(&timeline, limits.shortest_ns, limits.slices - for_instants + left, error) &&
        pftrace_write_frequencies(&timeline, error);
    if (is_written || timeline.events)
        track_events_close(pftrace_events(&timeline));
    *omissions = timeline.omissions;
    tracks_free(&timeline.tracks);
    hash_free(&timeline.described);
    arena_free(&timeline.arena);
    return is_written;
}
