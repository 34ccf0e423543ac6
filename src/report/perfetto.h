/*
 * A timeline in the Trace Event Format, the JSON that Perfetto, speedscope and chrome://tracing open. Each
 * thread is a "track", with its calls, PTWRITE markers, holes and context switches. It is written as the rows
 * are read, so memory does not grow with the calls.
 *
 * Many frames share a timestamp, and viewers sort by time, each breaking ties in its own way, which would
 * spoil the nesting. So the begins and ends of a track are kept at least a picosecond apart. If the trace has
 * no time, a sample stands for a nanosecond.
 */
#pragma once

#include "report/scope.h"

#include <stdio.h>

/* Leaves out calls shorter than `shortest_ns`, and counts the others. An empty timeline is an error. */
bool perfetto_print(FILE *out, const struct scope *scope, u64 shortest_ns, u64 *call_count,
                    struct error *error);
