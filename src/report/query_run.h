/* Runs a query: checks that the database can answer it, binds the arguments and prints the rows. */
#pragma once

#include "report/rows.h"

struct query_request {
    const struct query *query;
    char **arguments; /* each NAME=VALUE */
    size_t argument_count;
    enum rows_format format;
};

enum query_outcome {
    QUERY_ANSWERED,
    QUERY_EMPTY,   /* it ran, and gave no row */
    QUERY_MISUSED, /* an argument is missing, unknown or malformed */
    QUERY_FAILED,
};

/* The last two come with an error. */
enum query_outcome query_run(FILE *out, sqlite3 *database, const struct query_request *request,
                             struct error *error);
