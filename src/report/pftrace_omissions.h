/* What a timeline of pftrace.h has left out. */
#pragma once

#include "base/types.h"

/* Perfetto draws no slice below so many others. */
enum { PFTRACE_DEEPEST = 255 };

struct pftrace_omissions {
    u64 short_slices, shortest_kept_ns; /* for the budget */
    u64 instants;
    u64 deep_calls;
    bool lacks_arrows; /* SQLite is too old for the query that finds them */
};
