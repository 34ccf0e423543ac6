/*
 * A span lasts from one call to the end of a later one in its thread, as in queries/spans.sql. With no
 * `until_id` it is just that call.
 */
#pragma once

#include "base/vec.h"
#include "report/database.h"

struct span {
    i64 call_id, until_id;
};

typedef VEC(struct span) span_list;

/* Refuses calls that do not exist or make no span. `path` is for messages. */
bool span_check(sqlite3 *database, const char *path, struct span span, struct error *error);

/*
 * Adds the others of the same function, or between the same two, that are nearest to their median, as
 * queries/blame.sql chooses them. There are none in a survey that lacks some.
 */
bool span_find_typical(sqlite3 *database, struct span span, span_list *typical, struct error *error);
