/* Whether a name that a user has typed means a function. */
#pragma once

#include "image/types.h"

/* By its raw name or that of an IFUNC that it implements, or see name_match(). Slow. */
bool symbol_is_named(const struct symbol *symbol, const char *typed);
