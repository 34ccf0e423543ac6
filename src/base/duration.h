/* Reads a time as a user types it. */
#pragma once

#include "base/types.h"

/*
 * A whole number is ns. One with a point is seconds, as tables and perf show them, unless a unit follows: ns,
 * us, ms or s. Spaces around it or before the unit make no difference.
 */
bool duration_read(const char *text, i64 *ns);
