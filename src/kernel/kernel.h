/*
 * The images of one kernel. Its code comes from the first of these that fits the recording: a kcore copy
 * beside its kallsyms, a vmlinux that the user named, a kcore copy in a build-id cache, a vmlinux found by
 * searching. A copy is preferred because the kernel patches itself at boot.
 */
#pragma once

#include "base/problem_log.h"
#include "image/set.h"

/* Each may be left zero. The strings must outlive the set of images. */
struct kernel_wanted {
    bool is_guest;
    struct build_id build_id;
    const char *anchor_name; /* a symbol, by default _text, */
    u64 anchor_address;      /* and where it was during the recording */
    const char *release;
    const char *recorded_path; /* of a vmlinux */
    const char *vmlinux, *kallsyms, *kcore_dir;
    const char *root_dir; /* a guest's files */
};

struct kernel_span {
    u64 start, end;
    struct image *image;
    u64 offset; /* of `start` */
};

struct kernel_layout {
    VEC(struct kernel_span) spans; /* the text, then any modules in the list beside kallsyms */
    /* Two images without code whose offsets are addresses: with any names there are, and with none. */
    struct image *rest, *unnamed;
};

/* Makes the kernel's own image, and touches no disk. The set owns the result. */
struct kernel *kernel_open(struct image_set *set, struct problem_log *log,
                           const struct kernel_wanted *wanted);

/* Loads the kernel. */
const struct kernel_layout *kernel_layout(struct kernel *kernel);

/* In both kinds of image, offsets count from `start`. `path` is that of a .ko, or "[name]". */
struct image *kernel_add_module(struct kernel *kernel, const char *path, const struct build_id *build_id,
                                u64 start, u64 end);
/* A BPF program or a trampoline. `predates_recording` vouches that a kcore copy holds this very code. */
struct image *kernel_add_generated(struct kernel *kernel, const char *name, u64 start, u64 end,
                                   bool predates_recording);
