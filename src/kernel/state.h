/*
 * What kernel.c finds out about a kernel, shared with the loaders of its modules and generated code. They
 * load `image` first, after which none of this changes.
 */
#pragma once

#include "base/problem_log.h"
#include "image/set.h"
#include "kernel/copy.h"
#include "kernel/types.h"

struct kernel {
    struct image_set *set;
    struct problem_log *log;
    struct kernel_wanted wanted;
    struct image *image;

    struct kernel_copy copy;
    const struct elf_file *vmlinux; /* NULL if there is none, or if the copy has the code */
    u64 slide;                      /* from an address in vmlinux to the real one */
    struct kernel_layout layout;
};

/* What the user can do about code that is missing. */
const char *kernel_remedy(const struct kernel *kernel);
