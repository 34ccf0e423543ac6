/*
 * Parses perf-PID.map, in which a runtime names its generated code, with a line "START SIZE name" for each
 * function. It has neither code nor times, so where an address was used again only the last name is known.
 */
#pragma once

#include "base/lines.h"

struct perf_map_entry {
    u64 start, size;
    const char *name;
};

typedef VEC(struct perf_map_entry) perf_map;

/* In order of address. Of those with one start, the last in the file is kept. The names go into `arena`. */
perf_map perf_map_parse(struct text text, const char *path, struct arena *arena, problem_list *problems);
