/*
 * The image for a process's anonymous executable memory, where a runtime puts the code that it generates. A
 * trace lands in this image only where no jitdump has the code. So it has no bytes: it serves to say why they
 * are missing, and to give any names that perf-PID.map has. Its offsets are addresses.
 */
#pragma once

#include "base/problem_log.h"
#include "image/set.h"

struct anonymous_memory {
    i32 pid;
    const char *root_dir;  /* a guest's files; or NULL */
    struct image *jitdump; /* the one that the process named; or NULL */
};

/*
 * The image of a process's anonymous executable memory: offsets are addresses, there are no bytes, and any
 * names come from its map. `memory` is read when the image loads.
 */
struct image *anonymous_image_add(struct image_set *set, struct problem_log *log,
                                  const struct anonymous_memory *memory);
