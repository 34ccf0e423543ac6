/*
 * Prints rows for people: in aligned columns, with numbers in readable units. The first rows are held back,
 * and settle the widths. A later or very long value pushes its line out. Only the columns that a query
 * declares as brief are shortened.
 */
#pragma once

#include "report/query.h"

#include <sqlite3.h>
#include <stdio.h>

/* The arguments must outlive it. */
struct table *table_begin(FILE *out, sqlite3_stmt *statement, const struct query *query);
/* Takes the statement's current row. */
void table_add_row(struct table *table);
/* Prints what is held back, and frees it. */
void table_end(struct table *table);

/*
 * A value of the current row, with no unit applied but escaped: a blob in hexadecimal, NULL as "". To free().
 */
char *table_raw_text(sqlite3_stmt *statement, int column) NEVER_NULL;
