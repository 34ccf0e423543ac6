/*
 * Gives every event a name, and each tracepoint event its format, once all records are read. A name is the
 * one that perf recorded. Where that is missing, as in a truncated file, one is built in perf's style.
 */
#pragma once

#include "perfdata/container.h"
#include "perfdata/event_table.h"
#include "perfdata/settings.h"
#include "perfdata/tracing_data.h"

/* False if the feature that describes the events is damaged; they all have names even so. */
bool event_names_settle(struct event_table *table, const struct container *container,
                        const struct tracing_data *tracing, const struct trace_settings *settings);
