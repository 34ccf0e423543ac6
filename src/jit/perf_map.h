/* perf-PID.map: the names that a runtime gives its generated code, "START SIZE name" a line. No code. */
#pragma once

#include "base/lines.h"
#include "base/problem_log.h"
#include "image/set.h"

struct perf_map_entry {
    u64 start, size;
    const char *name;
};

typedef VEC(struct perf_map_entry) perf_map;

/* In order of address. Of those with one start, the last in the file is kept. The names go into `arena`. */
perf_map perf_map_parse(struct text text, const char *path, struct arena *arena, problem_list *problems);

struct anonymous_memory {
    i32 pid;
    const char *root_dir;  /* a guest's files; or NULL */
    struct image *jitdump; /* the one that the process named; or NULL */
};

/*
 * The image of a process's anonymous executable memory: offsets are addresses, there are no bytes, and any
 * names come from its map. `memory` is read when the image loads.
 */
struct image *perf_map_image(struct image_set *set, struct problem_log *log,
                             const struct anonymous_memory *memory);
