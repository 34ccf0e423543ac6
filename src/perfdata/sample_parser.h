/* Parses one SAMPLE record. Lists are pointed to and not copied, so the time does not depend on its size. */
#pragma once

#include "perfdata/event_table.h"
#include "perfdata/sample.h"

/* In a call chain, the entry after this one is no address but a cookie (deferred_chains.h). */
enum { MARKER_USER_DEFERRED = -640 };

/* Fills in all but the moment, with the call chain as the record has it. False if the record is damaged. */
bool sample_parse(const struct event_table *events, const struct record *record, struct sample *sample);

struct sample_counter {
    u64 id, value;
};

/* The counters whose values the sample holds. None unless they come with ids, which say whose they are. */
size_t sample_counter_count(const struct sample *sample);
struct sample_counter sample_counter(const struct sample *sample, size_t index);
