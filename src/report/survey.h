/* Reads from a survey what a zoom needs (plan/zoom.h). */
#pragma once

#include "base/error.h"
#include "plan/selection.h"
#include "report/spans.h"

/* What a survey says of the conversion that made it. Zero is an empty one. */
struct survey_origin {
    char *input;       /* the recording's full path; NULL if it came from a pipe */
    u64 digest;        /* see recording_digest() */
    name_list options; /* each as --NAME or --NAME=VALUE */
};

/* Refuses a database that is no survey. `path` is for messages. */
bool survey_read_origin(sqlite3 *database, const char *path, struct survey_origin *origin,
                        struct error *error);
void survey_origin_free(struct survey_origin *origin);

/*
 * Both fill in the zoom, and leave windows of perf time in the selection, in order and apart. Without
 * timestamps the first selects the call's thread instead, and the second fails.
 */
bool survey_aim_at_call(sqlite3 *database, const char *path, struct span span, struct selection *selection,
                        struct zoom *zoom, struct error *error);
/* For the windows that the selection has. */
bool survey_aim_at_time(sqlite3 *database, const char *path, struct selection *selection, struct zoom *zoom,
                        struct error *error);
