/*
 * Takes context switches from samples of the tracepoint sched:sched_switch, for a recording that has no
 * switch records. They are fed to the schedule between the side-band records, so that it sees all in order of
 * moments.
 */
#pragma once

#include "timeline/schedule.h"

struct sched_samples {
    const struct recording *recording;
    struct schedule *schedule;
    struct machine *host;
    const struct event *event; /* NULL if there is none, or if it is not needed */
    const struct tracepoint_field *prev_pid, *prev_comm, *prev_state, *next_pid, *next_comm;
    size_t next; /* the first sample not yet looked at */
};

struct sched_samples sched_samples_open(const struct recording *recording, struct schedule *schedule,
                                        struct machine *host);

/* Adds to the schedule the switches before the moment that it does not have yet. */
void sched_samples_advance(struct sched_samples *samples, u64 moment);
