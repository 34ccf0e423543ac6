/* The one zstd stream that a file's compressed records are slices of, unpacked into a scratch file. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

/* A file may unpack to this many bytes, plus this many times its compressed ones. Real ratios are near 10. */
enum { UNPACK_FREE_BYTES = 16 << 20, UNPACK_MOST_RATIO = 1000 };

/* Zero is an empty one. */
struct unpacked {
    struct mapped_file mapping;
    VEC(u64) ends; /* for each slice, how many bytes had come out after it */
};

enum unpack_result { UNPACK_DONE, UNPACK_DAMAGED, UNPACK_TOO_BIG };

struct unpacker *unpacker_open(struct unpacked *unpacked, const char *scratch_dir);
/* After a failure, add no more slices. What came out before it stays. */
enum unpack_result unpacker_add(struct unpacker *unpacker, const u8 *slice, size_t size);
/* Maps what came out, and frees the unpacker. */
void unpacker_finish(struct unpacker *unpacker, const char *name);

void unpacked_free(struct unpacked *unpacked);
