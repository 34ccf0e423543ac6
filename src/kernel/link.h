/*
 * Links a module's .ko file, to get the code that the kernel made of it when there is no kcore copy. The file
 * leaves the targets of its calls open, and a trace cannot be followed without them.
 */
#pragma once

#include "kernel/state.h"

/*
 * For the loader of the module at `address`. Gives the image its names, with offsets from that address. It
 * gives code only if the target of every direct branch is known, and else says why not.
 */
void kernel_link_module(struct image *image, const struct elf_file *file, const struct kernel *kernel,
                        u64 address);
