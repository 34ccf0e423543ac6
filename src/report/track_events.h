/*
 * Writes Perfetto's own format: packets in protobuf's encoding, deflated some hundred kB at a time. Tracks
 * must be described before their events, which may come in any order of time but for those of one track that
 * share one. Text comes out as text_print() gives it.
 */
#pragma once

#include "base/types.h"

#include <stdio.h>

struct track_events *track_events_open(FILE *out);
/* Writes what it has held back. */
void track_events_close(struct track_events *events);

struct track_description {
    u64 id, parent_id; /* not 0; the second may be */
    enum { TRACK_PLAIN, TRACK_PROCESS, TRACK_THREAD, TRACK_COUNTER } kind;
    const char *name;
    i64 pid, tid;
};

void track_events_describe(struct track_events *events, const struct track_description *track);

/* Each gives the id by which events refer to it. */
u64 track_events_add_name(struct track_events *events, const char *name);
u64 track_events_add_location(struct track_events *events, const char *function, const char *file, u64 line);

enum { MOST_ARGUMENTS = 3 };

/* What is 0 or NULL is left out. */
struct track_event {
    enum { EVENT_BEGIN = 1, EVENT_END, EVENT_INSTANT, EVENT_COUNTER } type; /* the format's numbers */
    u64 track_id, time_ns;
    const char *category, *name;
    u64 name_id, location_id;
    u64 arrow_from, arrow_to; /* an arrow leads between two events that have one number there */
    i64 value;                /* of a counter */
    struct event_argument {
        const char *name, *text;
        i64 number; /* if there is no text */
    } arguments[MOST_ARGUMENTS];
};

void track_events_add(struct track_events *events, const struct track_event *event);
