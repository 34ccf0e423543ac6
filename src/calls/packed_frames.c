#include "calls/packed_frames.h"

static u8 bytes_for(u64 largest)
{
    return largest ? (u8)(8 - __builtin_clzll(largest) / 8) : 0;
}

static struct packed_frames lay_out(const struct piece *piece)
{
    const struct span *first = piece->spans.items, *last = VEC_LAST(&piece->spans);
    struct tally total = VEC_LAST(&piece->steps)->tally;
    struct packed_frames frames = {.base_id = first->first_id - 1, .base_ns = first->time_ns};
    u64 ids = last->first_id + last->row_count - frames.base_id, ns = last->time_ns - first->time_ns;
    const u64 largest[PACKED_FIELD_COUNT] = {
        piece->function_bits, piece->frames.count, ids,         ids, ns, ns, ns,
        total.branches,       total.instructions,  total.cycles};
    for (size_t field = 0; field < PACKED_FIELD_COUNT; field++)
        frames.starts[field + 1] = frames.starts[field] + bytes_for(largest[field]);
    return frames;
}

static inline void pack(const struct packed_frames *frames, const struct piece *piece,
                        const struct paired_frame *frame, u8 *bytes)
{
    u64 call_id = piece_sample_id(piece, frame->entered), return_id = piece_sample_id(piece, frame->left);
    u64 call_ns = piece->spans.items[frame->entered.span].time_ns;
    const u64 values[PACKED_FIELD_COUNT] = {frame->function,
                                            frame->descendants,
                                            call_id ? call_id - frames->base_id : 0,
                                            return_id ? return_id - frames->base_id : 0,
                                            call_ns - frames->base_ns,
                                            piece->spans.items[frame->left.span].time_ns - call_ns,
                                            frame->children_ns,
                                            frame->tally.branches,
                                            frame->tally.instructions,
                                            frame->tally.cycles};
#pragma GCC unroll 10
    for (size_t field = 0; field < PACKED_FIELD_COUNT; field++) {
        u64 value = htole64(values[field]);
        memcpy(bytes + frames->starts[field], &value, sizeof value);
    }
}

struct packed_frames packed_frames_write(const struct piece *piece, struct piece_scratch *scratch,
                                         struct spill *spill)
{
    if (!piece->frames.count)
        return (struct packed_frames){0};
    struct packed_frames frames = lay_out(piece);
    size_t frame_size = packed_frame_size(&frames), size = piece->frames.count * frame_size;
    VEC_RESERVE(&scratch->packed, size + PACKED_SLACK);
    u8 *bytes = scratch->packed.items;
    for (size_t i = 0; i < piece->frames.count; i++)
        pack(&frames, piece, &piece->frames.items[i], bytes + i * frame_size);
    frames.offset = spill_append(spill, bytes, size);
    return frames;
}

struct frame_unpacker frame_unpacker_for(const struct packed_frames *frames)
{
    struct frame_unpacker unpacker = {.frames = *frames};
    for (size_t field = 0; field < PACKED_FIELD_COUNT; field++) {
        unsigned size = frames->starts[field + 1] - frames->starts[field];
        unpacker.masks[field] = size ? UINT64_MAX >> (64 - 8 * size) : 0;
    }
    return unpacker;
}
