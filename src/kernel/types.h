/* What is known of a kernel before its files are read, and the layout that reading them gives. */
#pragma once

#include "base/vec.h"
#include "image/types.h"

/* One kernel; state.h has its members. */
struct kernel;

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

struct kernel_range {
    u64 start, end;
    struct image *image;
    u64 offset; /* of `start` */
};

struct kernel_layout {
    VEC(struct kernel_range) ranges; /* the text, then any modules in the list beside kallsyms */
    /* Two images without code whose offsets are addresses: with any names there are, and with none. */
    struct image *rest, *unnamed;
};
