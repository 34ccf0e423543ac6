/*
 * Reads the formats of tracepoints from TRACING_DATA, which holds copies of the kernel's text files that
 * describe them, such as events/sched/sched_switch/format in tracefs.
 */
#pragma once

#include "base/vec.h"
#include "perfdata/tracepoint.h"

/* Zero is an empty one. */
struct tracing_data {
    VEC(struct tracepoint) tracepoints;
    struct arena arena;
};

/* False if it is damaged; formats before the damage are kept. */
bool tracing_data_add(struct tracing_data *tracing, struct cursor data);
/* Call once, after the last addition and before the first lookup. */
void tracing_data_finish(struct tracing_data *tracing);
/* `id` is the config of a tracepoint event. NULL if it has no format. */
const struct tracepoint *tracing_data_find(const struct tracing_data *tracing, u64 id);
void tracing_data_free(struct tracing_data *tracing);
