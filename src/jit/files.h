/*
 * Finds the files in which a runtime describes its generated code: jitdumps and perf-PID.map. They have no
 * build-id, so they are sought by their path alone.
 */
#pragma once

#include "image/types.h"

#define JITDUMP_REMEDY "keep the whole jitdump at its recorded path, or at that path under --symfs"

/*
 * For a loader. Tries `path` under a guest's `root_dir`, under --symfs and, unless it is a guest's, as it is.
 * Returns the first that exists; or NULL, and then `tried`, if given, lists the places. Both strings live as
 * long as the image.
 */
const char *jit_files_find(struct image *image, const char *path, const char *root_dir, const char **tried);
