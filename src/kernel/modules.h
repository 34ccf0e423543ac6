/*
 * Images for the code that a kernel adds to itself: modules, BPF programs and trampolines. Making one reads
 * no file. Loading one loads the kernel first, and takes the code from its kcore copy if that holds it.
 */
#pragma once

#include "kernel/types.h"

/* In both kinds of image, offsets count from `start`. `path` is that of a .ko, or "[name]". */
struct image *kernel_add_module(struct kernel *kernel, const char *path, const struct build_id *build_id,
                                u64 start, u64 end);
/* A BPF program or a trampoline. `predates_recording` vouches that a kcore copy holds this very code. */
struct image *kernel_add_generated(struct kernel *kernel, const char *name, u64 start, u64 end,
                                   bool predates_recording);
