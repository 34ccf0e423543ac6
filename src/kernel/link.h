/* Turns a module's relocatable file into the code that the kernel made of it. */
#pragma once

#include "kernel/state.h"

/*
 * For the loader of the module at `address`. Gives the image its names, with offsets from that address; and
 * code, but only if the target of every direct branch in it is known.
 */
void kernel_link_module(struct image *image, const struct elf_file *file, const struct kernel *kernel,
                        u64 address);
