/*
 * A piece's sums of frames (frame_sums.h) in the scratch file, where they wait until the trace has ended.
 * Most are of calls that took no time, and their records end before SUM_ELAPSED.
 */
#pragma once

#include "base/spill.h"
#include "calls/frame_sums.h"
#include "calls/packed_fields.h"
#include "calls/paired_piece.h"

enum sum_field {
    SUM_FUNCTION_AND_KIND,
    /* Twice its index less its parent's, which may be the frame around its tree; plus 1 if it is whole. */
    SUM_UP,
    SUM_CALLS,
    SUM_BRANCHES,
    SUM_INSTRUCTIONS,
    SUM_LAST_CALL, /* in ns since `base_ns` */
    SUM_ELAPSED,
    SUM_CHILDREN,
    SUM_LONGEST,
    SUM_CYCLES,
    SUM_LAST_ELAPSED,
    SUM_FIELD_COUNT
};

struct packed_sums {
    struct packed_records records; /* its `size` is that of a whole one */
    u32 size;                      /* of all */
    u64 base_ns;
    bool has_repeats; /* its call paths have two calls or more, on average */
};

/* Afterwards the `first` of each STEP_SUMS counts bytes. */
struct packed_sums packed_sums_write(const struct frame_sums *sums, struct paired_piece *piece,
                                     packing_buffer *buffer, struct spill *spill);

static inline size_t packed_sum_size(const struct packed_records *records, bool is_whole)
{
    size_t least = records->starts[SUM_ELAPSED];
    return least + (records->size - least) * is_whole;
}

struct unpacked_sum {
    u32 function_and_kind, up;
    struct call_totals totals;
    u64 last_call_ns, last_elapsed_ns;
};

/* Moves on to the next. There must be room to read a whole record. */
static ALWAYS_INLINE struct unpacked_sum unpack_sum(const struct packed_sums *packed,
                                                    const struct unpacker *unpacker, const u8 **next)
{
    const u8 *bytes = *next;
    u64 up = unpack_field(unpacker, bytes, SUM_UP), if_whole = -(up & 1);
    u64 calls = unpack_field(unpacker, bytes, SUM_CALLS),
        elapsed_ns = unpack_field(unpacker, bytes, SUM_ELAPSED) & if_whole;
    *next += packed_sum_size(&unpacker->records, up & 1);
    return (struct unpacked_sum){
        .function_and_kind = (u32)unpack_field(unpacker, bytes, SUM_FUNCTION_AND_KIND),
        .up = (u32)(up / 2),
        .totals = {.calls = calls,
                   .unstored = calls,
                   .elapsed_ns = elapsed_ns,
                   .self_ns = elapsed_ns - (unpack_field(unpacker, bytes, SUM_CHILDREN) & if_whole),
                   .longest_ns = unpack_field(unpacker, bytes, SUM_LONGEST) & if_whole,
                   .tally = {unpack_field(unpacker, bytes, SUM_BRANCHES),
                             unpack_field(unpacker, bytes, SUM_INSTRUCTIONS),
                             unpack_field(unpacker, bytes, SUM_CYCLES) & if_whole}},
        .last_call_ns = unpack_field(unpacker, bytes, SUM_LAST_CALL) + packed->base_ns,
        .last_elapsed_ns = unpack_field(unpacker, bytes, SUM_LAST_ELAPSED) & if_whole};
}
