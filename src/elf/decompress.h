/*
 * Decompresses whole files and sections into memory. How far the data may grow is limited, so that a small
 * damaged file cannot use up all memory.
 */
#pragma once

#include "base/types.h"

enum packing { PACKING_NONE, PACKING_DEFLATE /* zlib or gzip */, PACKING_XZ, PACKING_ZSTD };

/* How a file is compressed, by its magic number; PACKING_NONE unless it is gzip, xz or zstd. */
enum packing packing_of_file(const u8 *bytes, size_t size);

/*
 * The result is the caller's to free. NULL if the bytes are damaged, or grow far more than any program does:
 * past 64 MiB plus 64 times their size. On entry `*unpacked_size` is the expected size, or 0; on success it
 * is the real one.
 */
u8 *decompress(enum packing packing, const u8 *bytes, size_t size, size_t *unpacked_size);
