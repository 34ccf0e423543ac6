/*
 * A piece's paired frames in the scratch file, where they wait until the trace has ended. They are most of
 * all frames, so they are kept small: ids and times count from the piece's first, and a frame costs about 25
 * bytes.
 */
#pragma once

#include "base/spill.h"
#include "calls/packed_fields.h"
#include "calls/paired_piece.h"

enum packed_field {
    PACKED_FUNCTION_AND_KIND,
    PACKED_DESCENDANTS,
    PACKED_CALL_ID,
    PACKED_RETURN_ID,
    PACKED_CALL_NS,
    PACKED_ELAPSED,
    PACKED_CHILDREN,
    PACKED_BRANCHES,
    PACKED_INSTRUCTIONS,
    PACKED_CYCLES,
    PACKED_FIELD_COUNT
};

struct packed_frames {
    struct packed_records records;
    u64 base_id, base_ns;
};

/* On any thread, once all of the piece is merged, since only then are its samples' ids known. */
struct packed_frames packed_frames_write(const struct paired_piece *piece, packing_buffer *buffer,
                                         struct spill *spill);

/* Leaves alone the function and kind, which the frame's group has, and what is 0 in every paired frame. */
static inline void unpack_frame(const struct packed_frames *packed, const struct unpacker *unpacker,
                                const u8 *bytes, struct frame *frame)
{
    u64 call_id = unpack_field(unpacker, bytes, PACKED_CALL_ID);
    u64 return_id = unpack_field(unpacker, bytes, PACKED_RETURN_ID);
    frame->descendants = unpack_field(unpacker, bytes, PACKED_DESCENDANTS);
    frame->call_id = call_id ? call_id + packed->base_id : 0;
    frame->return_id = return_id ? return_id + packed->base_id : 0;
    frame->call_ns = unpack_field(unpacker, bytes, PACKED_CALL_NS) + packed->base_ns;
    frame->elapsed_ns = unpack_field(unpacker, bytes, PACKED_ELAPSED);
    frame->children_ns = unpack_field(unpacker, bytes, PACKED_CHILDREN);
    frame->tally.branches = unpack_field(unpacker, bytes, PACKED_BRANCHES);
    frame->tally.instructions = unpack_field(unpacker, bytes, PACKED_INSTRUCTIONS);
    frame->tally.cycles = unpack_field(unpacker, bytes, PACKED_CYCLES);
}
