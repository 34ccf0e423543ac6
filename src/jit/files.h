/* Finding what a runtime wrote about its generated code. Such files have no build-id, only their path. */
#pragma once

#include "image/types.h"

#define JITDUMP_REMEDY "keep the whole jitdump at its recorded path, or at that path under --symfs"

/*
 * For a loader: the first that exists of `path` under a guest's root, under symfs, and as it is; or NULL, and
 * then `tried`, if given, lists them. Both live as long as the image.
 */
const char *jit_files_find(struct image *image, const char *path, const char *root_dir, const char **tried);
