/* Warnings about names and debug information. What they tell of loses no branch, so `errors` has no row for
 * it. */
#pragma once

#include "db/conversion.h"

/* Of the split DWARF that was sought in vain so far, once for each binary. */
void warn_of_split_dwarf(struct timeline *timeline);

/* Of what --inlines asked for and did not find. The timeline must still exist. */
void warn_of_absent_inlines(const struct selection *selection, const struct conversion_result *result);
/* The same for --function, where the database would otherwise seem to have all that was asked for. */
void warn_of_absent_functions(const struct selection *selection, const struct conversion_result *result);
