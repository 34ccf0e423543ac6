/*
 * The built-in queries, which are the files of queries/: finding one by name, listing them and describing
 * one.
 */
#pragma once

#include "base/error.h"
#include "report/query.h"

#include <stdio.h>

/*
 * `text` is the name of a built-in query, or else the user's own SQL. It is borrowed. Free the query if this
 * succeeds.
 */
bool query_library_find(struct query *query, const char *text, struct error *error);

/* The text of a file of queries/, and of queries/remarks/. NULL if there is none of that name. */
const char *query_library_sql(const char *name);
const char *query_library_remark(const char *name);

/* A line for each: its name, required parameters and question. */
void query_library_list(FILE *out);
/* A query's opening comment. */
void query_library_describe(FILE *out, const struct query *query);
