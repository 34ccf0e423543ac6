/*
 * The GNU build-id of a binary: the hash by which a file on disk is known to be the one that was recorded.
 * The bytes past `size` are always zero.
 */
#pragma once

#include "base/types.h"

enum { BUILD_ID_MOST_BYTES = 20 }; /* perf keeps no more */

struct build_id {
    u8 size; /* 0 if there is none */
    u8 bytes[BUILD_ID_MOST_BYTES];
};

struct build_id_text {
    char hex[2 * BUILD_ID_MOST_BYTES + 1];
};

/* Keeps the first BUILD_ID_MOST_BYTES of a longer one. */
struct build_id build_id_from(const u8 *bytes, size_t size);
struct build_id_text build_id_format(const struct build_id *id);
/* Old recordings pad short ids with zeros and give no length, so trailing zeros do not count. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
