/*
 * The images of one kernel. Its code comes from the first of these that fits the recording: a kcore copy
 * beside its kallsyms, a vmlinux that the user named, a kcore copy in a build-id cache, a vmlinux found by
 * searching. A copy is preferred because the kernel patches itself at boot.
 */
#pragma once

#include "base/problem_log.h"
#include "image/set.h"
#include "kernel/types.h"

/* Makes the kernel's own image, and touches no disk. The set owns the result. */
struct kernel *kernel_open(struct image_set *set, struct problem_log *log,
                           const struct kernel_wanted *wanted);

/* Loads the kernel. */
const struct kernel_layout *kernel_layout(struct kernel *kernel);
