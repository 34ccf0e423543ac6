/* Decompression of whole files and sections into memory. */
#pragma once

#include "base/types.h"

enum packing { PACKING_NONE, PACKING_DEFLATE /* zlib or gzip */, PACKING_XZ, PACKING_ZSTD };

/* By the magic number of a gzip, xz or zstd file. */
enum packing packing_of_file(const u8 *bytes, size_t size);

/*
 * The result is the caller's to free. NULL if the bytes are damaged, or grow far more than any program does:
 * past 64 MiB plus 64 times their size. `*unpacked_size` is a guess on entry, or 0.
 */
u8 *decompress(enum packing packing, const u8 *bytes, size_t size, size_t *unpacked_size);
