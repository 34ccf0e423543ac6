/* Intel BTS as a trace format: the one name that this folder offers to the rest of the program. */
#pragma once

#include "trace/format.h"

extern const struct trace_format bts_format;
