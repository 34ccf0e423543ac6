/* A line of a program's source, and the calls through which it was inlined. */
#pragma once

#include "base/types.h"

struct source_line {
    const char *file;     /* NULL if unknown */
    const char *function; /* whose text the line is in, perhaps mangled; NULL if unknown */
    /*
     * If `function` was inlined here, the line that calls it. The lines of one inlined copy that were looked
     * up together share this object.
     */
    struct source_line *inlined_at;
    u32 line; /* 0 if unknown */
};
