/*
 * All that another program needs to know of the SQL that is built into this one, as JSON: each query's
 * header, and the shadows of older formats. The Python package makes its methods from it, and so keeps no
 * copy of either. docs/queries.md gives the form.
 */
#pragma once

#include <stdio.h>

void catalog_print(FILE *out);
