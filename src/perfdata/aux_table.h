/*
 * Builds the streams of aux.h. It collects the records about trace data during the pass over the file, and
 * sorts them out at the end, when all events and ids are known. It also keeps which event each PEBS counter
 * stood for, since those records name a stream in the same way.
 */
#pragma once

#include "base/problem.h"
#include "perfdata/aux_splitter.h"
#include "perfdata/clock.h"
#include "perfdata/event_table.h"
#include "perfdata/sample.h"
#include "perfdata/settings.h"

/* An AUX or AUX_OUTPUT_HW_ID record, kept until it is known which stream it is about. */
struct stream_record {
    struct record_origin origin;
    u64 moment;
    u64 value; /* the AUX offset at which an AUX record ends, or a PEBS counter's number */
    bool is_loss;
};

/* A PEBS sample within the trace names only a hardware counter. From `moment` on, that meant this event. */
struct pebs_counter {
    u64 key; /* the stream's idx, then the counter's number */
    u64 moment;
    const struct event *event;
};

/* Zero is an empty one. */
struct aux_table {
    /* Until it is finished: */
    VEC(struct aux_payload) payloads, sampled; /* of AUXTRACE records, and of samples */
    VEC(struct stream_record) aux_records, counter_records;
    /* Afterwards: */
    VEC(struct aux_stream) streams;
    extent_list extents;
    VEC(struct pebs_counter) pebs_counters; /* by key, then moment */
    u64 stored_bytes;                       /* of all payloads, with their padding */
};

/* For AUXTRACE, AUX, AUX_OUTPUT_HW_ID and SAMPLE records. False means that the record is damaged. */
bool aux_table_add_auxtrace(struct aux_table *table, const struct record *record);
bool aux_table_add_aux(struct aux_table *table, const struct split_record *split, u64 moment);
bool aux_table_add_counter(struct aux_table *table, const struct split_record *split, u64 moment);
void aux_table_add_sample(struct aux_table *table, const struct record *record, const struct sample *sample);

/* What aux_table_finish() needs to know of the rest of the recording. */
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

/* The event that a counter stood for in stream `idx` at a moment. NULL if no record names that counter. */
const struct event *aux_table_pebs_event(const struct aux_table *table, u32 idx, u32 counter, u64 moment);
