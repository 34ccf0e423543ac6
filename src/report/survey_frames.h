/* Reads the frames of a survey that lie in some windows of time, without going through all the others. */
#pragma once

#include "base/error.h"
#include "plan/zoom.h"
#include "report/database.h"

struct frame_wish {
    struct time_window window;
    i64 thread_id; /* 0 for all */
};

/* Sets the zoom's `frames`. */
bool survey_read_frames(sqlite3 *database, const struct frame_wish *wishes, size_t count, struct zoom *zoom,
                        struct error *error);

/* Sets the `function` of the zoom's calls from `first` to the last, to that of one call. */
bool survey_read_function(sqlite3 *database, i64 call_id, struct zoom *zoom, size_t first,
                          struct error *error);
