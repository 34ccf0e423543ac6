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
    const char *root_dir;  /* the folder with a guest's files; or NULL */
    struct image *jitdump; /* the one that the process mapped; or NULL */
};

/* `memory` is not read until the image loads, so its jitdump may be set later. It must live that long. */
struct image *anonymous_image_add(struct image_set *set, struct problem_log *log,
                                  const struct anonymous_memory *memory);
