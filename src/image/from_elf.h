/* Fills an image from an ELF file and whatever its debug files add. For a loader, during its `load`. */
#pragma once

#include "elf/file.h"
#include "image/types.h"

/*
 * Takes all there is from a file that the image owns (image_keep_elf): code, which clears any problem;
 * symbols; landing pads; and source lines. Offsets in the image are then those in `file`. `root_dir` is the
 * folder with a guest's files, or NULL.
 */
void image_use_elf(struct image *image, struct elf_file *file, const char *root_dir);
