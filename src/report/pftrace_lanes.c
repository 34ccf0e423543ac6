#include "report/pftrace_lanes.h"

#include <inttypes.h>

struct track_events *pftrace_events(struct pftrace *timeline)
{
    if (!timeline->events)
        timeline->events = track_events_open(timeline->out);
    return timeline->events;
}

/* Sets the track's id, and tells whether it has yet to be described. */
static bool is_new(struct pftrace *timeline, struct track_description *track, i64 owner, enum lane_kind kind)
{
    bool is_added;
    track->id = ((u64)(u32)owner + 1) << 3 | kind;
    hash_intern(&timeline->described, &timeline->arena, &track->id, sizeof track->id, sizeof track->id,
                &is_added);
    return is_added;
}

static u64 process_lane(struct pftrace *timeline, const struct track *track)
{
    struct track_description process = {
        .kind = TRACK_PROCESS, .name = track->process_name, .pid = track->pid};
    if (is_new(timeline, &process, track->pid, LANE_PROCESS))
        track_events_describe(pftrace_events(timeline), &process);
    return process.id;
}

u64 pftrace_thread_lane(struct pftrace *timeline, const struct track *track, enum lane_kind kind)
{
    struct track_description lane = {
        .kind = TRACK_THREAD, .name = track->name, .pid = track->pid, .tid = track->tid};
    if (!is_new(timeline, &lane, track->thread_id, kind))
        return lane.id;
    if (kind == LANE_CALLS) {
        lane.parent_id = process_lane(timeline, track);
    } else {
        lane.kind = TRACK_PLAIN;
        lane.parent_id = pftrace_thread_lane(timeline, track, LANE_CALLS);
        lane.name = arena_printf(&timeline->arena, "%" PRId64 " %s", track->tid,
                                 kind == LANE_WAITS ? "off CPU" : "events");
    }
    track_events_describe(pftrace_events(timeline), &lane);
    return lane.id;
}

u64 pftrace_cpu_lane(struct pftrace *timeline, i64 cpu, enum lane_kind kind)
{
    struct track_description lane = {.kind = kind == LANE_CPU ? TRACK_PLAIN : TRACK_COUNTER};
    if (is_new(timeline, &lane, cpu, kind)) {
        lane.name = cpu < 0 ? "frequency (MHz)"
                            : arena_printf(&timeline->arena, "CPU %" PRId64 "%s", cpu,
                                           kind == LANE_CPU ? "" : " frequency (MHz)");
        track_events_describe(pftrace_events(timeline), &lane);
    }
    return lane.id;
}

u64 pftrace_time(const struct pftrace *timeline, u64 ns)
{
    const struct scope *scope = timeline->scope;
    u64 first = (u64)(scope->has_time ? scope->from_ns : scope->first_sample_id);
    return max_u64(min_u64(ns, (u64)(scope->has_time ? scope->to_ns : scope->last_sample_id)), first);
}
