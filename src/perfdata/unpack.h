/*
 * Unpacks the compressed records of `perf record -z`. All those of one file are slices of a single zstd
 * stream, and the records within may cross from one slice to the next. They go to a scratch file, which is
 * then mapped, so that they can be pointed to like any others.
 */
#pragma once

#include "base/file.h"
#include "base/vec.h"

/*
 * A file may unpack to UNPACK_FREE_BYTES plus UNPACK_MOST_RATIO times its compressed size, so that a small
 * hostile one cannot fill the disk. Real ratios are near 10.
 */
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
