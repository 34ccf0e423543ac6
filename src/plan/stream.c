#include "plan/stream.h"

#include "base/file.h"
#include "perfdata/recording.h"

#include <string.h>

static void drop_start(struct extent *extent, size_t size)
{
    extent->bytes += size;
    extent->size -= size;
}

static bool remove_overlap(const struct trace_format *format, struct extent *previous, struct extent *extent)
{
    const struct aux_extent *old = previous->recorded;
    struct overlap overlap;
    if (!format->find_overlap(old->bytes, old->size, extent->bytes, extent->size, &overlap))
        return false;
    /*
     * The old one's last bytes may be padding. Any that it has lost already must not come back in the new
     * one.
     */
    size_t padding = old->size - overlap.old_end, dropped = min_u64(padding, previous->size);
    previous->size -= dropped;
    drop_start(extent, min_u64(overlap.new_start + padding - dropped, extent->size));
    return true;
}

/* A snapshot begins anywhere, even within a packet. `previous` is NULL for the first. */
static void join_snapshot(const struct trace_format *format, struct extent *previous, struct extent *extent)
{
    if (previous && remove_overlap(format, previous, extent))
        return;
    size_t unusable = format->record_size ? 0 : format->find_sync_point(extent->bytes, extent->size);
    drop_start(extent, unusable);
    if (previous || unusable || extent->recorded->aux_offset)
        extent->gap_before = PROBLEM_SNAPSHOT_GAP;
}

void stream_init(struct stream *stream, size_t index, const struct setup *setup)
{
    size_t count;
    const struct aux_stream *aux = &recording_aux_streams(setup->recording, &count)[index];
    *stream =
        (struct stream){.aux = aux, .index = index, .releases_pages = recording_is_large(setup->recording)};
    for (size_t i = 0; i < aux->extent_count; i++) {
        const struct aux_extent *recorded = &aux->extents[i];
        struct extent extent = {.bytes = recorded->bytes, .size = recorded->size, .recorded = recorded};
        struct extent *previous = i ? VEC_LAST(&stream->extents) : NULL;
        if (recorded->join == AUX_LOST_DATA) {
            extent.gap_before = PROBLEM_LOST_DATA;
        } else if (recorded->join == AUX_SNAPSHOT) {
            join_snapshot(setup->format, previous, &extent);
            if (previous)
                file_release(previous->recorded->bytes, previous->recorded->size);
        }
        VEC_PUSH(&stream->extents, extent);
    }
    VEC_EACH (extent, &stream->extents)
        stream->size += extent->size;
}

void stream_free(struct stream *stream)
{
    VEC_FREE(&stream->extents);
    VEC_FREE(&stream->notes);
}

size_t stream_copy(const struct stream *stream, size_t extent, size_t offset, u8 *bytes, size_t size)
{
    size_t copied = 0;
    for (size_t i = extent; i < stream->extents.count && copied < size; i++, offset = 0) {
        const struct extent *from = &stream->extents.items[i];
        if (i > extent && from->gap_before)
            break;
        size_t count = min_u64(from->size - offset, size - copied);
        if (count && stream->releases_pages)
            file_copy(bytes + copied, from->bytes + offset, count);
        else if (count)
            memcpy(bytes + copied, from->bytes + offset, count);
        copied += count;
    }
    return copied;
}

size_t stream_copy_earlier(const struct stream *stream, size_t extent, size_t offset, u8 *bytes, size_t size)
{
    const struct extent *extents = stream->extents.items;
    size_t found = 0;
    while (found < size && (offset || (extent && !extents[extent].gap_before))) {
        offset = offset ? offset : extents[--extent].size;
        size_t more = min_u64(offset, size - found);
        offset -= more;
        found += more;
    }
    return stream_copy(stream, extent, offset, bytes, found);
}
