#include "plan/stream.h"

#include "base/file.h"
#include "bts/decoder.h"
#include "perfdata/recording.h"
#include "pt/overlap.h"
#include "pt/packet.h"

#include <string.h>

static void drop_start(struct part *part, size_t size)
{
    part->bytes += size;
    part->size -= size;
}

static bool join_pt(struct part *previous, struct part *part)
{
    const struct aux_extent *old = previous->extent;
    struct pt_overlap overlap;
    if (!pt_find_overlap(old->bytes, old->size, part->bytes, part->size, &overlap))
        return false;
    /* The old one's last zeros may be padding, unless they are all that is left of it. */
    size_t padding = old->size - overlap.old_end, cut = min_u64(padding, previous->size);
    previous->size -= cut;
    drop_start(part, min_u64(overlap.new_start + padding - cut, part->size));
    return true;
}

static bool join_bts(const struct part *previous, struct part *part)
{
    size_t shared = bts_overlap(previous->extent->bytes, previous->extent->size, part->bytes, part->size);
    drop_start(part, shared);
    return shared;
}

static void join_snapshot(struct part *previous, struct part *part, bool is_pt)
{
    if (previous && (is_pt ? join_pt(previous, part) : join_bts(previous, part)))
        return;
    size_t unusable = is_pt ? pt_find_psb(part->bytes, part->size) : 0;
    drop_start(part, unusable);
    if (previous || unusable || part->extent->aux_offset)
        part->gap_before = PROBLEM_SNAPSHOT_GAP;
}

void stream_init(struct stream *stream, const struct aux_stream *aux, const struct flow_setup *setup)
{
    *stream = (struct stream){.aux = aux,
                              .releases_pages = recording_is_large(setup->recording),
                              .ns_per_instruction = 0.5 /* until one is measured */};
    for (size_t i = 0; i < aux->extent_count; i++) {
        const struct aux_extent *extent = &aux->extents[i];
        struct part part = {.bytes = extent->bytes, .size = extent->size, .extent = extent};
        struct part *previous = i ? VEC_LAST(&stream->parts) : NULL;
        if (extent->join == AUX_LOST_DATA) {
            part.gap_before = PROBLEM_LOST_DATA;
        } else if (extent->join == AUX_SNAPSHOT) {
            join_snapshot(previous, &part, setup->trace->kind == TRACE_PT);
            if (previous)
                file_release(previous->extent->bytes, previous->extent->size);
        }
        VEC_PUSH(&stream->parts, part);
    }
    VEC_EACH (part, &stream->parts)
        stream->size += part->size;
}

void stream_free(struct stream *stream)
{
    VEC_FREE(&stream->parts);
    free(stream->last_branches);
}

size_t stream_copy(const struct stream *stream, size_t part, size_t offset, u8 *bytes, size_t size)
{
    size_t copied = 0;
    for (size_t i = part; i < stream->parts.count && copied < size; i++, offset = 0) {
        const struct part *from = &stream->parts.items[i];
        if (i > part && from->gap_before)
            break;
        size_t count = min_u64(from->size - offset, size - copied);
        if (count)
            memcpy(bytes + copied, from->bytes + offset, count);
        if (stream->releases_pages)
            file_release(from->bytes + offset, count);
        copied += count;
    }
    return copied;
}
