#include "base/build_id.h"

#include <string.h>

struct build_id build_id_from(const u8 *bytes, size_t size)
{
    struct build_id id = {.size = (u8)min_u64(size, BUILD_ID_MOST_BYTES)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

struct build_id_text build_id_format(const struct build_id *id)
{
    static const char digits[] = "0123456789abcdef";
    struct build_id_text text = {{0}};
    for (size_t i = 0; i < id->size; i++) {
        text.hex[2 * i] = digits[id->bytes[i] >> 4];
        text.hex[2 * i + 1] = digits[id->bytes[i] & 15];
    }
    return text;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
