/*
 * Prints a statement's rows as a table, CSV or JSON, in bounded memory. In every format, text comes out as
 * text_print() gives it, so that no name from a recording is an escape code, a line break or invalid UTF-8.
 */
#pragma once

#include "base/error.h"
#include "report/query.h"

#include <sqlite3.h>
#include <stdio.h>

enum rows_format { ROWS_TABLE, ROWS_CSV, ROWS_JSON };

bool rows_print(FILE *out, sqlite3_stmt *statement, const struct query *query, enum rows_format format,
                u64 *count, struct error *error);
