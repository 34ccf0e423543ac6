/* The trace formats that can be decoded. A conversion reaches pt/ and bts/ only through this. */
#pragma once

#include "trace/format.h"

/* NULL if the recording has no trace, or one of a kind that is not decoded. It has no streams then. */
const struct trace_format *format_of(const struct recording *recording);
