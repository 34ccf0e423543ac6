/*
 * Images for the code that a kernel adds to itself: modules, BPF programs and trampolines. Making one reads
 * no file. Loading one loads the kernel first, and takes the code from its kcore copy if that holds it.
 */
#pragma once

#include "kernel/types.h"

/* Offsets in the image count from `start`. `path` is that of a .ko, or "[name]"; `build_id` may be NULL. */
struct image *kernel_add_module(struct kernel *kernel, const char *path, const struct build_id *build_id,
                                u64 start, u64 end);

/*
 * The same for a BPF program or a trampoline, which has no file. `predates_recording` says that it was there
 * when the recording began, so that a kcore copy can be trusted to hold it.
 */
struct image *kernel_add_generated(struct kernel *kernel, const char *name, u64 start, u64 end,
                                   bool predates_recording);
