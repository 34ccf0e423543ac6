/* Runs a query: checks that the database can answer it, binds the arguments and prints the rows. */
#pragma once

#include "report/query_request.h"

enum query_outcome {
    QUERY_ANSWERED,
    QUERY_EMPTY,   /* it ran, and gave no row */
    QUERY_MISUSED, /* an argument is missing, unknown or malformed */
    QUERY_FAILED,
};

/* The last two come with an error. */
enum query_outcome query_run(FILE *out, sqlite3 *database, const struct query_request *request,
                             struct error *error);
