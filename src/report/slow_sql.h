/* Knows the forms of SQL that SQLite cannot run fast on this schema, and the ones to write in their place. */
#pragma once

#include "report/query_request.h"

/* Says so if the plan for the user's own SQL has such a form. It is for before the wait. */
void slow_sql_warn(sqlite3 *database, const struct query_request *request);
