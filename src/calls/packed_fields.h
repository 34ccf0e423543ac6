/*
 * Records of numbers for the scratch file, where each field takes as many bytes as its largest value among
 * some records needs. So they are small, and still found by their index.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

enum { MOST_PACKED_FIELDS = 11 };

/* Fields are read and written eight bytes at a time, so a buffer needs this much room past its last record.
 */
enum { PACKED_SLACK = 8 };

typedef VEC(u8) packing_buffer;

struct packed_records {
    u64 offset;                    /* in the scratch file */
    u8 starts[MOST_PACKED_FIELDS]; /* of each field in a record */
    u8 size;                       /* of a record */
};

/* Only the highest bit of each of `largest` matters, so all values ORed will do. */
static inline struct packed_records packed_records_for(const u64 *largest, size_t field_count)
{
    struct packed_records records = {0};
    for (size_t field = 0; field < MOST_PACKED_FIELDS; field++) {
        records.starts[field] = records.size;
        if (field < field_count && largest[field])
            records.size += (u8)(8 - __builtin_clzll(largest[field]) / 8);
    }
    return records;
}

/* Each field spills over into the next, which is then written over it. */
static ALWAYS_INLINE void pack_record(const struct packed_records *records, const u64 *values,
                                      size_t field_count, u8 *bytes)
{
#pragma GCC unroll 16
    for (size_t field = 0; field < field_count; field++) {
        u64 value = htole64(values[field]);
        memcpy(bytes + records->starts[field], &value, sizeof value);
    }
}

struct unpacker {
    struct packed_records records;
    u64 masks[MOST_PACKED_FIELDS];
};

static inline struct unpacker unpacker_for(const struct packed_records *records)
{
    struct unpacker unpacker = {.records = *records};
    for (size_t field = 0; field < MOST_PACKED_FIELDS; field++) {
        unsigned end = field + 1 < MOST_PACKED_FIELDS ? records->starts[field + 1] : records->size;
        unsigned size = end - records->starts[field];
        unpacker.masks[field] = size ? UINT64_MAX >> (64 - 8 * size) : 0;
    }
    return unpacker;
}

static inline u64 unpack_field(const struct unpacker *unpacker, const u8 *bytes, size_t field)
{
    return load_u64(bytes + unpacker->records.starts[field]) & unpacker->masks[field];
}
