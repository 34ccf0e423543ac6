/*
 * A timeline in Perfetto's own format, within a budget of slices. Times are the database's; without any, a
 * sample stands for a nanosecond. Calls, turns on a CPU and waits share the budget, and the shortest are left
 * out. Instants get up to a quarter of it.
 */
#pragma once

#include "report/scope.h"

#include <stdio.h>

/* Perfetto draws no slice below so many others. */
enum { PFTRACE_DEEPEST = 255 };

struct pftrace_limits {
    u64 shortest_ns; /* of calls, whatever the budget */
    u64 slices;
};

/* What was left out. */
struct pftrace_omissions {
    u64 short_slices, shortest_kept_ns; /* for the budget */
    u64 instants;
    u64 deep_calls;
    bool lacks_arrows; /* SQLite is too old for the query that finds them */
};

/* An empty timeline is an error. */
bool pftrace_write(FILE *out, const struct scope *scope, struct pftrace_limits limits,
                   struct pftrace_omissions *omissions, struct error *error);
