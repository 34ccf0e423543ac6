/* What both formats of timeline (perfetto.h, pftrace.h) show in the same way: the threads, and the rows for
 * them. */
#pragma once

#include "base/hash.h"
#include "report/scope.h"

/* A thread. Thread 0 is the track of holes that belong to no one thread. */
struct track {
    i64 thread_id;
    i64 pid, tid; /* as shown, which may be spare ids */
    i64 true_tid;
    const char *process_name, *name;
    size_t index; /* in the list */
};

/* Zero is an empty one. */
struct tracks {
    VEC(struct track *) list;
    struct hash_set by_thread;
    struct arena arena;
};

bool tracks_read(struct tracks *tracks, const struct scope *scope, struct error *error);
/* NULL if the thread is outside the scope. */
const struct track *tracks_find(const struct tracks *tracks, i64 thread_id);
void tracks_free(struct tracks *tracks);

/*
 * Three columns for a row of `calls`: its start, its end, and the least length that it must have. Without
 * time, a call goes from the id of its first sample to that of its last, and either may be unknown. An
 * inlined function has neither: it is taken to end with the last call that it made.
 */
#define TRACK_CALL_TIMES                                                                                     \
    "CASE WHEN :has_time THEN call_time WHEN call_id THEN call_id "                                          \
    "     WHEN kind = 'inline' THEN (SELECT max(below.return_id) FROM calls AS below "                       \
    "                                WHERE below.id BETWEEN calls.id AND calls.last_descendant_id) - "       \
    "branch_count "                                                                                          \
    "     ELSE return_id - branch_count END, "                                                               \
    "CASE WHEN :has_time THEN return_time ELSE return_id END, CASE WHEN :has_time THEN 0 ELSE branch_count " \
    "END "

/* For a scope. Each row is a thread's id, a time, a name and a detail. */
extern const char TRACK_MARKERS[], TRACK_HOLES[];
