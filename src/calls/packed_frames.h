/*
 * A piece's paired frames in the scratch file, where they wait until the trace has ended. They are most of
 * all frames, so they are kept small: ids and times count from the piece's first, and each field takes as
 * many bytes as its largest value in the piece could. So a frame is found by its index, and costs about 25
 * bytes.
 */
#pragma once

#include "base/cursor.h"
#include "base/spill.h"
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

/* Fields are read and written eight bytes at a time, so a buffer needs this much room past its last frame. */
enum { PACKED_SLACK = 8 };

struct packed_frames {
    u64 offset; /* in the scratch file */
    u64 base_id, base_ns;
    u8 starts[PACKED_FIELD_COUNT + 1]; /* of each field in a frame; then the size of a frame */
};

typedef VEC(u8) packing_buffer;

/* On any thread, once all of the piece is merged, since only then are its samples' ids known. */
struct packed_frames packed_frames_write(const struct paired_piece *piece, packing_buffer *buffer,
                                         struct spill *spill);

static inline size_t packed_frame_size(const struct packed_frames *frames)
{
    return frames->starts[PACKED_FIELD_COUNT];
}

/* The same, ready for reading. */
struct frame_unpacker {
    struct packed_frames frames;
    u64 masks[PACKED_FIELD_COUNT];
};

struct frame_unpacker frame_unpacker_for(const struct packed_frames *frames);

static inline u64 unpack_field(const struct frame_unpacker *unpacker, const u8 *bytes,
                               enum packed_field field)
{
    return load_u64(bytes + unpacker->frames.starts[field]) & unpacker->masks[field];
}

/* Leaves alone the function and kind, which the frame's group has, and what is 0 in every paired frame. */
static inline void unpack_frame(const struct frame_unpacker *unpacker, const u8 *bytes, struct frame *frame)
{
    u64 call_id = unpack_field(unpacker, bytes, PACKED_CALL_ID);
    u64 return_id = unpack_field(unpacker, bytes, PACKED_RETURN_ID);
    frame->descendants = unpack_field(unpacker, bytes, PACKED_DESCENDANTS);
    frame->call_id = call_id ? call_id + unpacker->frames.base_id : 0;
    frame->return_id = return_id ? return_id + unpacker->frames.base_id : 0;
    frame->call_ns = unpack_field(unpacker, bytes, PACKED_CALL_NS) + unpacker->frames.base_ns;
    frame->elapsed_ns = unpack_field(unpacker, bytes, PACKED_ELAPSED);
    frame->children_ns = unpack_field(unpacker, bytes, PACKED_CHILDREN);
    frame->tally.branches = unpack_field(unpacker, bytes, PACKED_BRANCHES);
    frame->tally.instructions = unpack_field(unpacker, bytes, PACKED_INSTRUCTIONS);
    frame->tally.cycles = unpack_field(unpacker, bytes, PACKED_CYCLES);
}
