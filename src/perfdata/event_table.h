/*
 * The events and their ids while a recording is read, and the way from a record to the event that wrote it.
 * That must be known before a record can be parsed, since the event decides which fields it has.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "perfdata/event.h"
#include "perfdata/record.h"

/*
 * perf opens an event once for each CPU or thread, and each of these gets an id, which its records carry. The
 * last three fields come from the ID_INDEX record, and are -1 without it.
 */
struct event_id {
    u64 id;
    const struct event *event;
    i32 idx;               /* the stream that it belongs to */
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

/* Adds an event from its attr, which may be of any version, and the array of its ids. */
void event_table_add(struct event_table *table, struct cursor attr, struct cursor ids);
/* Takes an ATTR, ID_INDEX or EVENT_UPDATE record. False if it is damaged. */
bool event_table_add_record(struct event_table *table, const struct record *record);
void event_table_free(struct event_table *table);

/* NULL if there is no such id. */
const struct event_id *event_table_find(const struct event_table *table, u64 id);

/* Whether the records of mappings and threads carry time. */
bool event_table_is_timed(const struct event_table *table);

/*
 * Finds the event that wrote a record of the kernel's. Of the origin, it fills in only the event, the id and
 * the guest's fields. False if no event can have written it.
 */
bool event_table_identify(const struct event_table *table, const struct record *record,
                          struct record_origin *origin);

/* A kernel's record other than a sample, split into its own fields and the origin that follows them. */
struct split_record {
    struct cursor body;
    struct record_origin origin;
    bool is_made_up; /* perf wrote it, to describe what was there before the recording began */
};

/* False if the record is damaged, or no event can have written it. */
bool event_table_split(const struct event_table *table, const struct record *record,
                       struct split_record *split);
