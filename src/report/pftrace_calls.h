/* The calls of a timeline, as slices with their ids and source lines. They are read twice. */
#pragma once

#include "report/pftrace_lanes.h"

struct pftrace_calls *pftrace_calls_open(struct pftrace *timeline, u64 shortest_ns);
void pftrace_calls_close(struct pftrace_calls *calls);

/* Gives `take` the length of each. */
bool pftrace_calls_measure(struct pftrace_calls *calls, void (*take)(void *context, u64 length),
                           void *context, struct error *error);
/* After that, writes those that are at least so long. */
bool pftrace_calls_write(struct pftrace_calls *calls, u64 least_length, struct error *error);
