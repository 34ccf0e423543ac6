#include "bts/overlap.h"

#include "bts/record.h"

static bool same_record(const u8 *a, const u8 *b)
{
    return memcmp(a, b, BTS_RECORD_SIZE) == 0;
}

/* Knuth, Morris and Pratt's search, in linear time. */
bool bts_find_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size,
                      struct overlap *overlap)
{
    size_t count = min_u64(old_size, new_size) / BTS_RECORD_SIZE, matched = 0;
    /* For each number of new records, the most that both begin and end them, short of all. */
    size_t *border = mem_zalloc(count + 1, sizeof *border);
    for (size_t i = 1, length = 0; i < count; i++) {
        const u8 *record = new_bytes + i * BTS_RECORD_SIZE;
        while (length && !same_record(record, new_bytes + length * BTS_RECORD_SIZE))
            length = border[length];
        border[i + 1] = length += same_record(record, new_bytes + length * BTS_RECORD_SIZE);
    }
    const u8 *old_end = old_bytes + old_size - old_size % BTS_RECORD_SIZE;
    for (size_t i = count; i > 0; i--) {
        const u8 *record = old_end - i * BTS_RECORD_SIZE;
        while (matched && !same_record(record, new_bytes + matched * BTS_RECORD_SIZE))
            matched = border[matched];
        matched += same_record(record, new_bytes + matched * BTS_RECORD_SIZE);
    }
    free(border);
    *overlap = (struct overlap){old_size, matched * BTS_RECORD_SIZE};
    return matched;
}
