/*
 * A timeline in Perfetto's own format, within a budget of slices. Times are the database's; without any, a
 * sample stands for a nanosecond. Calls, turns on a CPU and waits share the budget, and the shortest are left
 * out. Instants get up to a quarter of it.
 */
#pragma once

#include "report/pftrace_omissions.h"
#include "report/scope.h"

#include <stdio.h>

struct pftrace_limits {
    u64 shortest_ns; /* of calls, whatever the budget */
    u64 slices;
};

/* An empty timeline is an error. */
bool pftrace_write(FILE *out, const struct scope *scope, struct pftrace_limits limits,
                   struct pftrace_omissions *omissions, struct error *error);
