/* What the user asked of `pt2db query`. All of it is borrowed. */
#pragma once

#include "report/query.h"
#include "report/rows.h"

struct query_request {
    const struct query *query;
    char **arguments; /* each NAME=VALUE */
    size_t argument_count;
    enum rows_format format;
    const char *path; /* of the database, as it was typed; for the commands that remarks suggest */
    void (*say)(const char *line); /* for what the rows cannot tell */
};
