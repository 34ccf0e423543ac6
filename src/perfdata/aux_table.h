/* Collects what the records say about trace data, and sorts it into streams. */
#pragma once

#include "base/problem.h"
#include "perfdata/aux_splitter.h"
#include "perfdata/clock.h"
#include "perfdata/event_table.h"
#include "perfdata/sample.h"
#include "perfdata/settings.h"

/* A kernel's record about a ring, kept until the streams are known. */
struct stream_record {
    struct record_origin origin;
    u64 moment;
    u64 value; /* where an AUX record ends, or a PEBS counter's number */
    bool is_loss;
};

struct pebs_counter {
    u64 key; /* the stream's idx, then the counter's number */
    u64 moment;
    const struct event *event;
};

/* Zero is an empty one. */
struct aux_table {
    /* Until it is finished: */
    VEC(struct aux_payload) payloads, sampled;
    VEC(struct stream_record) aux_records, counter_records;
    /* Afterwards: */
    VEC(struct aux_stream) streams;
    extent_list extents;
    VEC(struct pebs_counter) pebs_counters; /* by key, then moment */
    u64 stored_bytes;
};

/* Those that return false were given a damaged record. */
bool aux_table_add_auxtrace(struct aux_table *table, const struct record *record);
bool aux_table_add_aux(struct aux_table *table, const struct split_record *split, u64 moment);
bool aux_table_add_counter(struct aux_table *table, const struct split_record *split, u64 moment);
void aux_table_add_sample(struct aux_table *table, const struct record *record, const struct sample *sample);

struct aux_context {
    const char *name;
    const struct event_table *events;
    const struct trace_settings *settings;
    const struct tsc_clock *clock;
    bool is_timed, is_file_truncated;
    problem_list *problems;
};

void aux_table_finish(struct aux_table *table, const struct aux_context *context);
void aux_table_free(struct aux_table *table);

/* NULL if no record names that counter in that stream. */
const struct event *aux_table_pebs_event(const struct aux_table *table, u32 idx, u32 counter, u64 moment);
