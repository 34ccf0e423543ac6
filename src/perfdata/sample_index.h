/* Puts samples in order, and turns a record that reads counters into a sample for each that has advanced. */
#pragma once

#include "perfdata/sample_parser.h"

struct sample_entry {
    u64 time_ns; /* the key */
    u64 moment;
    const u8 *record;
    u64 period;
    u32 event;   /* its index */
    u32 counter; /* which of the record's counters it stands for, from 1; or 0 */
};

typedef VEC(struct sample_entry) sample_index;

/* `time_ns` is what to sort it by. */
void sample_index_add(sample_index *index, const struct event_table *events, const struct record *record,
                      const struct sample *sample, u64 time_ns);
/* Also sets each event's sample_count. */
void sample_index_finish(sample_index *index, struct event_table *events);

void sample_entry_read(const struct sample_entry *entry, const struct event_table *events,
                       struct sample *sample);
