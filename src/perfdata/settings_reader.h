/*
 * Fills in the trace settings (settings.h) and the clock (clock.h) from their records. Each function returns
 * false if its record is damaged.
 */
#pragma once

#include "perfdata/clock.h"
#include "perfdata/event_table.h"
#include "perfdata/settings.h"

/*
 * An AUXTRACE_INFO record; a second one counts as damaged. It sets the clock only if that is not known yet.
 */
bool settings_read(struct trace_settings *settings, struct tsc_clock *clock, const struct record *record,
                   const struct event_table *events, struct arena *arena);

/* A TIME_CONV record. */
bool clock_read(struct tsc_clock *clock, const struct record *record);
