/*
 * A piece is the unit of work: some 24 kB of one stream, which any thread can decode without the rest. The
 * recording's ordinary samples come in pieces too, so that they are merged in the same way.
 *
 * All runs of a piece have an order from its `earliest` to its `latest`, which is the `earliest` of the
 * stream's next piece. So the stitcher knows which pieces it can leave undecoded for now.
 */
#pragma once

#include "plan/stream.h"

struct piece {
    const struct stream *stream; /* NULL for ordinary samples; `offset` and `size` then count samples */
    size_t extent, offset;       /* where it begins; it may reach into later extents */
    size_t size;
    size_t lookahead; /* the size of the next piece's sync point or record; 0 before a gap or the end */
    u64 earliest, latest;
    u64 reference_tsc; /* near its true time */
    u64 number;        /* its index in the plan */
    u64 rank;          /* decides between runs of equal order: by stream first, whatever the size of pieces */
    bool follows_another;     /* without a gap */
    bool is_lead_in;          /* not selected, and decoded only to complete the next piece's first branch */
    u8 gap_before, gap_after; /* enum problem_kind; only a stream's first piece has one before it */
};

typedef VEC(struct piece) piece_list;

/* Where a byte of a piece of trace lies in the recording. */
static inline u64 piece_file_offset(const struct piece *piece, size_t offset)
{
    const struct extent *extent = &piece->stream->extents.items[piece->extent];
    for (offset = piece->offset + min_u64(offset, piece->size); offset > extent->size; extent++)
        offset -= extent->size;
    return extent->recorded->file_offset + (u64)(extent->bytes - extent->recorded->bytes) + offset;
}
