/* Builds the events and their ids, and tells which event a record belongs to. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "perfdata/event.h"
#include "perfdata/record.h"

/* One opened instance of an event. All but the first two come from ID_INDEX, and are -1 without it. */
struct event_id {
    u64 id;
    const struct event *event;
    i32 idx;               /* the ring buffer, and so the AUX stream */
    i32 machine_pid, vcpu; /* -1 for the host */
};

/* Zero is an empty one. Events and ids never move. */
struct event_table {
    VEC(struct event *) events;
    struct hash_set ids;
    bool origins_differ; /* not all events end their records with the same fields */
    struct arena arena;
};

const struct event_table *recording_event_table(const struct recording *recording);

/* An attr of any size, and an array of its ids. */
void event_table_add(struct event_table *table, struct cursor attr, struct cursor ids);
/* Takes an ATTR, ID_INDEX or EVENT_UPDATE record. False if it is damaged. */
bool event_table_add_record(struct event_table *table, const struct record *record);
void event_table_free(struct event_table *table);

/* NULL if there is no such id. */
const struct event_id *event_table_find(const struct event_table *table, u64 id);

/* Whether the records of mappings and threads carry time. */
bool event_table_is_timed(const struct event_table *table);

/*
 * An origin with only the event and the guest's fields filled in, for a record of the kernel's. False if
 * no event can have written it.
 */
bool event_table_identify(const struct event_table *table, const struct record *record,
                          struct record_origin *origin);

/* A kernel's record other than a sample, in its two parts. */
struct split_record {
    struct cursor body;
    struct record_origin origin;
    bool is_made_up; /* by perf, for the state before the start */
};

bool event_table_split(const struct event_table *table, const struct record *record,
                       struct split_record *split);
