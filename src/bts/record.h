/* A record of Intel's Branch Trace Store: one taken branch, with neither its time nor its kind. */
#pragma once

#include "base/cursor.h"

enum { BTS_RECORD_SIZE = 24, BTS_PREDICTED = 1 << 4 };

/* One with both addresses 0 is padding. */
struct bts_record {
    u64 from, to, flags;
};

static inline struct bts_record bts_record_at(const u8 *bytes)
{
    return (struct bts_record){load_u64(bytes), load_u64(bytes + 8), load_u64(bytes + 16)};
}
