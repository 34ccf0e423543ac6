/*
 * All that a recording's records and features say. One pass over the records hands each to the module that
 * understands it. Side-band records and samples are only indexed, and parsed again when they are asked for,
 * so memory grows by a few words for each. A damaged record becomes a problem and is left out.
 */
#pragma once

#include "perfdata/aux_table.h"
#include "perfdata/container.h"
#include "perfdata/deferred_chains.h"
#include "perfdata/facts.h"
#include "perfdata/sample_index.h"
#include "perfdata/tracing_data.h"

/* Where a side-band record lies. */
struct sideband_entry {
    u64 moment; /* the key */
    const u8 *record;
};

/* Zero is an empty one. */
struct contents {
    bool is_timed; /* see recording_is_timed() */
    struct event_table events;
    struct tracing_data tracing;
    struct recording_facts facts;
    struct trace_settings settings;
    struct tsc_clock clock;
    VEC(struct sideband_entry) sideband;
    sample_index samples;
    deferred_chains deferred_chains;
    struct aux_table aux;
    struct arena arena;
};

/* Damage goes to the container's problems. */
void contents_read(struct contents *contents, struct container *container, const char *name);
void contents_free(struct contents *contents);
