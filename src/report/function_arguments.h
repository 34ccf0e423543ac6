/*
 * Finds the functions that an argument names. The queries look a name up in `function_names`, `inlined_names`
 * and `inlined_lines`. For a brief name or a tail that those lack, TEMP views of the same names add it.
 */
#pragma once

#include "report/query_request.h"

enum function_finding { FUNCTION_FOUND, FUNCTION_ONLY_INLINED, FUNCTION_NOT_FOUND };

/* The last sets the error. It says what the name was taken for, if that is functions of several names. */
enum function_finding function_argument_find(sqlite3 *database, const struct query_request *request,
                                             const char *typed, struct error *error);
