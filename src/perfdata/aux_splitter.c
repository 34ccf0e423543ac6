#include "perfdata/aux_splitter.h"

enum { MOST_PAD_BYTES = 7 };

struct splitter {
    const struct raw_stream *stream;
    extent_list *extents;
    size_t next_mark; /* the first that ends after what has been cut */
    u64 reached;      /* the AUX offset after what has been cut */
    u64 earliest;     /* the moment of the note before next_note */
    size_t losses;    /* that no extent carries yet */
};

static void pass_marks(struct splitter *splitter, u64 offset)
{
    const struct raw_stream *stream = splitter->stream;
    for (; splitter->next_mark < stream->mark_count; splitter->next_mark++) {
        const struct aux_mark *mark = &stream->marks[splitter->next_mark];
        if (mark->end > offset)
            break;
        splitter->losses += mark->is_loss;
        splitter->earliest = max_u64(splitter->earliest, mark->moment);
    }
}

/* An extent carries one loss; any more get empty extents before it. */
static void emit(struct splitter *splitter, struct aux_extent extent)
{
    extent.earliest = splitter->earliest;
    extent.latest = max_u64(extent.latest, extent.earliest);
    extent.join = splitter->losses ? AUX_LOST_DATA : AUX_CONTIGUOUS;
    for (; splitter->losses > 1; splitter->losses--) {
        VEC_PUSH(splitter->extents, extent);
        VEC_LAST(splitter->extents)->size = 0;
    }
    splitter->losses = 0;
    VEC_PUSH(splitter->extents, extent);
}

/* The note at which an extent that may reach `end` stops, or the first one past that; else NULL. */
static const struct aux_mark *closing_mark(const struct splitter *splitter, u64 end)
{
    const struct raw_stream *stream = splitter->stream;
    for (size_t i = splitter->next_mark; i < stream->mark_count; i++)
        if (!stream->is_timed || stream->marks[i].is_loss || stream->marks[i].end >= end)
            return &stream->marks[i];
    return NULL;
}

static bool is_within_padding(const struct aux_extent *whole, u64 offset)
{
    u64 end = whole->aux_offset + whole->size;
    return offset > whole->aux_offset && offset <= end && end - offset <= MOST_PAD_BYTES;
}

/* The AUX offset at which a buffer's real bytes end. */
static u64 unpadded_end(const struct splitter *splitter, size_t index)
{
    const struct raw_stream *stream = splitter->stream;
    const struct aux_extent *whole = &stream->payloads[index].extent;
    u64 end = whole->aux_offset + whole->size, marked = 0;
    if (stream->payloads[index].is_truncated)
        return end;
    if (index + 1 < stream->payload_count &&
        is_within_padding(whole, stream->payloads[index + 1].extent.aux_offset))
        return stream->payloads[index + 1].extent.aux_offset;
    for (size_t i = splitter->next_mark; i < stream->mark_count && stream->marks[i].end <= end; i++)
        marked = stream->marks[i].end;
    return is_within_padding(whole, marked) ? marked : end;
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

static void split_payload(struct splitter *splitter, size_t index)
{
    const struct aux_extent *whole = &splitter->stream->payloads[index].extent;
    pass_marks(splitter, whole->aux_offset);
    if (whole->aux_offset != splitter->reached && !splitter->losses)
        splitter->losses = 1;
    splitter->reached = whole->aux_offset;
    for (u64 end = unpadded_end(splitter, index); splitter->reached < end;) {
        const struct aux_mark *mark = closing_mark(splitter, end);
        struct aux_extent extent = extent_at(whole, splitter->reached);
        splitter->reached = mark ? min_u64(mark->end, end) : end;
        extent.size = splitter->reached - extent.aux_offset;
        extent.latest = mark ? mark->moment : MOMENT_NEVER;
        emit(splitter, extent);
        pass_marks(splitter, splitter->reached);
    }
}

void aux_split(const struct raw_stream *stream, extent_list *extents)
{
    struct splitter splitter = {.stream = stream, .extents = extents};
    for (size_t i = 0; i < stream->payload_count; i++)
        split_payload(&splitter, i);

    /* Trace that the kernel announced and perf never copied is a loss too, unless the cut explains it. */
    bool lacks_end = splitter.next_mark < stream->mark_count && !stream->is_file_truncated;
    u64 earliest = splitter.earliest;
    pass_marks(&splitter, UINT64_MAX);
    splitter.earliest = earliest;
    if (lacks_end && !splitter.losses)
        splitter.losses = 1;
    if (splitter.losses)
        emit(&splitter, extent_at(&stream->payloads[stream->payload_count - 1].extent, splitter.reached));
}
