#include "perfdata/aux_cutter.h"

enum { MOST_PAD_BYTES = 7 };

struct cutter {
    const struct aux_ring *ring;
    extent_list *extents;
    size_t next_note; /* the first that ends after what has been cut */
    u64 reached;      /* the AUX offset after what has been cut */
    u64 earliest;     /* the moment of the note before next_note */
    size_t losses;    /* that no extent carries yet */
};

static void pass_notes(struct cutter *cutter, u64 offset)
{
    const struct aux_ring *ring = cutter->ring;
    for (; cutter->next_note < ring->note_count; cutter->next_note++) {
        const struct aux_note *note = &ring->notes[cutter->next_note];
        if (note->end > offset)
            break;
        cutter->losses += note->is_loss;
        cutter->earliest = max_u64(cutter->earliest, note->moment);
    }
}

/* An extent carries one loss; any more get empty extents before it. */
static void emit(struct cutter *cutter, struct aux_extent extent)
{
    extent.earliest = cutter->earliest;
    extent.latest = max_u64(extent.latest, extent.earliest);
    extent.join = cutter->losses ? AUX_LOST_DATA : AUX_CONTIGUOUS;
    for (; cutter->losses > 1; cutter->losses--) {
        VEC_PUSH(cutter->extents, extent);
        VEC_LAST(cutter->extents)->size = 0;
    }
    cutter->losses = 0;
    VEC_PUSH(cutter->extents, extent);
}

/* The note at which an extent that may reach `end` stops, or the first one past that; else NULL. */
static const struct aux_note *closing_note(const struct cutter *cutter, u64 end)
{
    const struct aux_ring *ring = cutter->ring;
    for (size_t i = cutter->next_note; i < ring->note_count; i++)
        if (!ring->is_timed || ring->notes[i].is_loss || ring->notes[i].end >= end)
            return &ring->notes[i];
    return NULL;
}

static bool is_within_padding(const struct aux_extent *whole, u64 offset)
{
    u64 end = whole->aux_offset + whole->size;
    return offset > whole->aux_offset && offset <= end && end - offset <= MOST_PAD_BYTES;
}

/* The AUX offset at which a buffer's real bytes end. */
static u64 unpadded_end(const struct cutter *cutter, size_t index)
{
    const struct aux_ring *ring = cutter->ring;
    const struct aux_extent *whole = &ring->buffers[index].extent;
    u64 end = whole->aux_offset + whole->size, noted = 0;
    if (ring->buffers[index].is_cut)
        return end;
    if (index + 1 < ring->buffer_count &&
        is_within_padding(whole, ring->buffers[index + 1].extent.aux_offset))
        return ring->buffers[index + 1].extent.aux_offset;
    for (size_t i = cutter->next_note; i < ring->note_count && ring->notes[i].end <= end; i++)
        noted = ring->notes[i].end;
    return is_within_padding(whole, noted) ? noted : end;
}

/* The empty extent that lies at `offset` within a buffer. */
static struct aux_extent extent_at(const struct aux_extent *whole, u64 offset)
{
    struct aux_extent extent = *whole;
    extent.bytes += offset - whole->aux_offset;
    extent.file_offset += offset - whole->aux_offset;
    extent.aux_offset = offset;
    extent.size = 0;
    return extent;
}

static void cut_buffer(struct cutter *cutter, size_t index)
{
    const struct aux_extent *whole = &cutter->ring->buffers[index].extent;
    pass_notes(cutter, whole->aux_offset);
    if (whole->aux_offset != cutter->reached && !cutter->losses)
        cutter->losses = 1;
    cutter->reached = whole->aux_offset;
    for (u64 end = unpadded_end(cutter, index); cutter->reached < end;) {
        const struct aux_note *note = closing_note(cutter, end);
        struct aux_extent extent = extent_at(whole, cutter->reached);
        cutter->reached = note ? min_u64(note->end, end) : end;
        extent.size = cutter->reached - extent.aux_offset;
        extent.latest = note ? note->moment : MOMENT_NEVER;
        emit(cutter, extent);
        pass_notes(cutter, cutter->reached);
    }
}

void aux_cut(const struct aux_ring *ring, extent_list *extents)
{
    struct cutter cutter = {.ring = ring, .extents = extents};
    for (size_t i = 0; i < ring->buffer_count; i++)
        cut_buffer(&cutter, i);

    /* Trace that the kernel announced and perf never copied is a loss too, unless the cut explains it. */
    bool is_short = cutter.next_note < ring->note_count && !ring->is_file_cut;
    u64 earliest = cutter.earliest;
    pass_notes(&cutter, UINT64_MAX);
    cutter.earliest = earliest;
    if (is_short && !cutter.losses)
        cutter.losses = 1;
    if (cutter.losses)
        emit(&cutter, extent_at(&ring->buffers[ring->buffer_count - 1].extent, cutter.reached));
}
