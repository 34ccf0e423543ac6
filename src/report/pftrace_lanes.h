/* What the parts of pftrace.h share. A track is described when it gets its first event, so that none is
 * empty. */
#pragma once

#include "report/pftrace_omissions.h"
#include "report/track_events.h"
#include "report/tracks.h"

/* The first three belong to a thread, and the last two to a CPU. */
enum lane_kind { LANE_CALLS, LANE_WAITS, LANE_INSTANTS, LANE_PROCESS, LANE_CPU, LANE_FREQUENCY };

struct pftrace {
    const struct scope *scope;
    FILE *out;
    struct track_events *events; /* NULL until there is one to write */
    struct tracks tracks;
    struct pftrace_omissions omissions;
    struct hash_set described;
    struct arena arena;
};

struct track_events *pftrace_events(struct pftrace *timeline);

/* Each gives a track's id. */
u64 pftrace_thread_lane(struct pftrace *timeline, const struct track *track, enum lane_kind kind);
u64 pftrace_cpu_lane(struct pftrace *timeline, i64 cpu, enum lane_kind kind);

/* Kept within the scope. */
u64 pftrace_time(const struct pftrace *timeline, u64 ns);
