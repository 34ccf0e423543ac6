/* Gives every event its name, and a tracepoint its format, once all records are read. */
#pragma once

#include "perfdata/container.h"
#include "perfdata/event_table.h"
#include "perfdata/settings.h"
#include "perfdata/tracing_data.h"

/* False if the feature that describes the events is damaged; they all have names even so. */
bool event_names_settle(struct event_table *table, const struct container *container,
                        const struct tracing_data *tracing, const struct trace_settings *settings);
