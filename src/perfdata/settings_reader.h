/* Fills in the trace settings and the clock. Each function returns false if what it read is damaged. */
#pragma once

#include "perfdata/clock.h"
#include "perfdata/event_table.h"
#include "perfdata/settings.h"

/* An AUXTRACE_INFO record. It sets the clock only if that is not known yet. */
bool settings_read(struct trace_settings *settings, struct tsc_clock *clock, const struct record *record,
                   const struct event_table *events, struct arena *arena);

/* A TIME_CONV record. */
bool clock_read(struct tsc_clock *clock, const struct record *record);
