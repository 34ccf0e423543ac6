/*
 * A timeline in the Trace Event Format, the JSON that Perfetto, speedscope and chrome://tracing open: a track
 * of calls for each thread, with its markers, holes and context switches. It is written as the rows are read.
 *
 * Many frames share a timestamp, and readers sort by time, each breaking ties in its own way. So the begins
 * and ends of a track are kept at least a picosecond apart. Without timestamps, a sample stands for a
 * nanosecond.
 */
#pragma once

#include "report/scope.h"

#include <stdio.h>

/* Leaves out calls shorter than `shortest_ns`, and counts the others. An empty timeline is an error. */
bool perfetto_print(FILE *out, const struct scope *scope, u64 shortest_ns, u64 *call_count,
                    struct error *error);
