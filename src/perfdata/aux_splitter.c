#include "perfdata/aux_splitter.h"

/* perf pads a payload to a multiple of 8 bytes, and does not say by how many. */
enum { MOST_PAD_BYTES = 7 };

struct splitter {
    const struct raw_stream *stream;
    extent_list *extents;
    size_t next_mark; /* the first that ends after `reached` */
    u64 reached;      /* the AUX offset up to which extents are made */
    u64 earliest;     /* the latest moment of the marks before next_mark */
    size_t losses;    /* passed, but not yet carried by an extent */
};

/* Takes in the losses and moments of the marks up to this AUX offset. */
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

/* Adds an extent. It can carry only one loss, so each further one gets an empty extent before it. */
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

/* The next mark that ends an extent, or else the first at or after `end`. NULL if there is neither. */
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

/*
 * The AUX offset at which a payload's trace ends and its padding begins. It is where the next payload starts,
 * or else where a mark lies, if that is within the last few bytes.
 */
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

/* An extent of no bytes, at this AUX offset within a payload. */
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
    /* A payload that does not start where the last one ended is a loss, even if no mark says so. */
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

    /*
     * Marks beyond the last payload tell of trace that perf never copied. That is a loss too, unless the file
     * is truncated, which is reported already.
     */
    bool lacks_end = splitter.next_mark < stream->mark_count && !stream->is_file_truncated;
    u64 earliest = splitter.earliest;
    pass_marks(&splitter, UINT64_MAX);
    splitter.earliest = earliest;
    if (lacks_end && !splitter.losses)
        splitter.losses = 1;
    if (splitter.losses)
        emit(&splitter, extent_at(&stream->payloads[stream->payload_count - 1].extent, splitter.reached));
}
