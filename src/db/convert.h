/*
 * The conversion: a recording in, a whole SQLite database out. The same recording and options give the same
 * bytes, whatever the number of jobs.
 */
#pragma once

#include "db/conversion.h"

/* Damage becomes rows of `errors`, and a failed write is fatal, so this cannot fail. */
void convert(const struct conversion *conversion, struct conversion_result *result);
void conversion_result_free(struct conversion_result *result);
