/* The queries that are built into the program. */
#pragma once

#include "base/error.h"
#include "report/query.h"

#include <stdio.h>

/* `text` is the name of one of them, or else SQL. It is borrowed. */
bool query_library_find(struct query *query, const char *text, struct error *error);

/* A line for each: its name, required parameters and question. */
void query_library_list(FILE *out);
/* A query's opening comment. */
void query_library_describe(FILE *out, const struct query *query);
