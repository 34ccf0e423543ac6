/*
 * A jitdump as one image. Its bytes are the file's, so offsets are those in the dump and no code is copied.
 * Which function was at which address, and when, is for the timeline to work out from `dump`.
 */
#pragma once

#include "base/problem_log.h"
#include "image/set.h"
#include "jit/jitdump.h"

struct jit_image {
    struct image *image;
    struct jitdump dump; /* empty if the file is missing or no jitdump */
};

/* Whether a mapped file is named as a runtime must name its dump: jit-PID.dump. */
bool jit_image_is_dump(const char *path);
/* Whether it is one of the files that perf inject --jit makes of a dump's functions: jitted-PID-INDEX.so. */
bool jit_image_is_injected(const char *path);

/*
 * Unlike other images this one is loaded at once, because only the file says where its code is mapped. The
 * set owns the result.
 */
const struct jit_image *jit_image_open(struct image_set *set, struct problem_log *log, const char *path,
                                       const char *root_dir);
