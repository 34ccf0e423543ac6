/*
 * The index of ordinary samples (sample.h): an entry for each, in order of time, that points to its record. A
 * record that reads several counters gets an entry for each one that has advanced since its last reading.
 */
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
/* Call once, after the last addition. It sorts the entries, and sets each event's sample_count. */
void sample_index_finish(sample_index *index, struct event_table *events);

/* Parses the entry's record again, which cannot fail. */
void sample_entry_read(const struct sample_entry *entry, const struct event_table *events,
                       struct sample *sample);
