/* What is printed when a conversion is over. It always says whether anything was lost. */
#pragma once

#include "db/convert.h"

#include <stdio.h>

/* What was stored, how fast, and each cause of loss with its remedy. */
void summary_print(FILE *out, const char *database, const struct conversion_result *result, u64 wall_ns);

struct timings {
    u64 wall_ns, cpu_ns;
    u64 serial_ns; /* wall time in which the main thread neither ran a task nor waited for one */
    u64 peak_bytes;
    unsigned jobs;
};

void summary_print_timings(FILE *out, const struct timings *timings);
