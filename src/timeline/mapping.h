/*
 * What an address map is made of. A mapping is what goes in: code put at a range of addresses at some moment.
 * A tile is what comes out, once it is known when later mappings covered which of those addresses.
 */
#pragma once

#include "image/types.h"

enum mapping_kind {
    MAPPING_NONE,      /* no code: it only ends what it covers */
    MAPPING_FILE,      /* a stretch of an image */
    MAPPING_ANONYMOUS, /* leaves JIT code and other anonymous memory as they are */
    MAPPING_JIT,       /* as a file, but what follows it in the image is no code */
    MAPPING_PATCH,     /* has the image's names but bytes of its own, or none */
};

struct mapping {
    u64 start, end;
    u64 moment;
    struct image *image;
    u64 bias;        /* added to an address, it gives the offset in the image */
    const u8 *patch; /* for MAPPING_PATCH, what is at `start` and up to `end`; or NULL */
    u32 order;       /* the map's own */
    u8 kind;         /* enum mapping_kind */
};

/* A part of a mapping that nothing touched from `from` up to `until`. */
struct tile {
    u64 start, end;
    u64 from, until;
    const struct mapping *mapping;
    const struct region *_Atomic region; /* NULL until someone needs it */
};
