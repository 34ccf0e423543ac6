/*
 * Runs a query and prints its rows. It first checks that the database can answer it, so that a missing
 * function or a trace without time gets an explanation and not an empty table.
 */
#pragma once

#include "report/query_request.h"

enum query_outcome {
    QUERY_ANSWERED,
    QUERY_EMPTY,   /* it ran, and gave no row */
    QUERY_MISUSED, /* an argument is missing, unknown or malformed */
    QUERY_FAILED,
};

/* QUERY_MISUSED and QUERY_FAILED set the error. */
enum query_outcome query_run(FILE *out, sqlite3 *database, const struct query_request *request,
                             struct error *error);

/*
 * After a query has run: says each line of its remarks, which tell what the rows cannot, such as how
 * many calls were left out.
 */
bool query_remark(sqlite3 *database, const struct query_request *request, struct error *error);
