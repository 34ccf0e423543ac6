#include "calls/packed_frames.h"

static struct packed_frames lay_out(const struct paired_piece *piece)
{
    const struct paired_run *first = piece->runs.items, *last = VEC_LAST(&piece->runs);
    struct tally total = VEC_LAST(&piece->steps)->tally;
    struct packed_frames frames = {.base_id = first->first_id - 1, .base_ns = first->time_ns};
    u64 ids = last->first_id + last->row_count - frames.base_id, ns = last->time_ns - first->time_ns;
    const u64 largest[PACKED_FIELD_COUNT] = {
        [PACKED_FUNCTION_AND_KIND] = piece->function_bits,
        [PACKED_DESCENDANTS] = piece->frames.count,
        [PACKED_CALL_ID] = ids,
        [PACKED_RETURN_ID] = ids,
        [PACKED_CALL_NS] = ns,
        [PACKED_ELAPSED] = ns,
        [PACKED_CHILDREN] = ns,
        [PACKED_BRANCHES] = total.branches,
        [PACKED_INSTRUCTIONS] = total.instructions,
        [PACKED_CYCLES] = total.cycles,
    };
    frames.records = packed_records_for(largest, PACKED_FIELD_COUNT);
    return frames;
}

static inline void pack(const struct packed_frames *frames, const struct paired_piece *piece,
                        const struct paired_frame *frame, u8 *bytes)
{
    u64 call_id = paired_piece_sample_id(piece, frame->entered),
        return_id = paired_piece_sample_id(piece, frame->left);
    u64 call_ns = piece->runs.items[frame->entered.run].time_ns;
    const u64 values[PACKED_FIELD_COUNT] = {
        [PACKED_FUNCTION_AND_KIND] = frame->function_and_kind,
        [PACKED_DESCENDANTS] = frame->descendants,
        [PACKED_CALL_ID] = call_id ? call_id - frames->base_id : 0,
        [PACKED_RETURN_ID] = return_id ? return_id - frames->base_id : 0,
        [PACKED_CALL_NS] = call_ns - frames->base_ns,
        [PACKED_ELAPSED] = piece->runs.items[frame->left.run].time_ns - call_ns,
        [PACKED_CHILDREN] = frame->children_ns,
        [PACKED_BRANCHES] = frame->tally.branches,
        [PACKED_INSTRUCTIONS] = frame->tally.instructions,
        [PACKED_CYCLES] = frame->tally.cycles,
    };
    pack_record(&frames->records, values, PACKED_FIELD_COUNT, bytes);
}

struct packed_frames packed_frames_write(const struct paired_piece *piece, packing_buffer *buffer,
                                         struct spill *spill)
{
    if (!piece->frames.count)
        return (struct packed_frames){0};
    struct packed_frames frames = lay_out(piece);
    size_t frame_size = frames.records.size, size = piece->frames.count * frame_size;
    VEC_RESERVE(buffer, size + PACKED_SLACK);
    u8 *bytes = buffer->items;
    for (size_t i = 0; i < piece->frames.count; i++)
        pack(&frames, piece, &piece->frames.items[i], bytes + i * frame_size);
    frames.records.offset = spill_append(spill, bytes, size);
    return frames;
}
