/* Sums ordinary and PEBS samples by event, thread and call path, as they are merged. For the main thread. */
#pragma once

#include "calls/call_paths.h"
#include "perfdata/event.h"

struct sample_sums {
    u64 samples, period;
    u64 time_ns; /* on a CPU, that they stand for; 0 unless the event tells */
};

struct sample_total {
    struct sample_total_key {
        const struct event *event;
        const struct comm_thread *comm_thread;
        const struct call_path *path;
    } key;
    struct sample_total *parent; /* or NULL */
    struct sample_sums self, all;
};

/* Zero is a new one. */
struct sample_totals {
    VEC(struct sample_total *) list;
    struct hash_set set;
    struct arena arena;
};

void sample_totals_add(struct sample_totals *totals, struct sample_total_key key, u64 period);
/* Sets each one's `all`, and leaves the list by call path. */
void sample_totals_finish(struct sample_totals *totals);
void sample_totals_free(struct sample_totals *totals);
