/* A piece's sums of frames (frame_sums.h) in the scratch file, where they wait until the trace has ended. */
#pragma once

#include "base/spill.h"
#include "calls/frame_sums.h"
#include "calls/packed_fields.h"

enum sum_field {
    SUM_FUNCTION_AND_KIND,
    SUM_UP, /* its index less its parent's, which may be the frame around its tree */
    SUM_CALLS,
    SUM_ELAPSED,
    SUM_CHILDREN,
    SUM_LONGEST,
    SUM_BRANCHES,
    SUM_INSTRUCTIONS,
    SUM_CYCLES,
    SUM_LAST_CALL, /* in ns since `base_ns` */
    SUM_LAST_ELAPSED,
    SUM_FIELD_COUNT
};

struct packed_sums {
    struct packed_records records;
    u64 base_ns;
    bool has_repeats; /* its call paths have two calls or more, on average */
};

/* No call is earlier than `base_ns`. */
struct packed_sums packed_sums_write(const struct frame_sums *sums, u64 base_ns, packing_buffer *buffer,
                                     struct spill *spill);

static inline struct call_totals unpack_sum(const struct unpacker *unpacker, const u8 *bytes)
{
    u64 calls = unpack_field(unpacker, bytes, SUM_CALLS),
        elapsed_ns = unpack_field(unpacker, bytes, SUM_ELAPSED);
    return (struct call_totals){.calls = calls,
                                .unstored = calls,
                                .elapsed_ns = elapsed_ns,
                                .self_ns = elapsed_ns - unpack_field(unpacker, bytes, SUM_CHILDREN),
                                .longest_ns = unpack_field(unpacker, bytes, SUM_LONGEST),
                                .tally = {unpack_field(unpacker, bytes, SUM_BRANCHES),
                                          unpack_field(unpacker, bytes, SUM_INSTRUCTIONS),
                                          unpack_field(unpacker, bytes, SUM_CYCLES)}};
}
