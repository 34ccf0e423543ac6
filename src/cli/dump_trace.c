#include "cli/dump_trace.h"

#include <inttypes.h>
#include <string.h>

/* Copies up to `most` bytes from `at` in an extent, going on into those that follow it without a break. */
static size_t gather(const struct aux_stream *stream, size_t index, u64 at, u8 *bytes, size_t most)
{
    size_t count = 0;
    do {
        const struct aux_extent *extent = &stream->extents[index];
        size_t more = min_u64(most - count, extent->size - at);
        memcpy(bytes + count, extent->bytes + at, more);
        count += more;
        at = 0;
    } while (count < most && ++index < stream->extent_count && stream->extents[index].join == AUX_CONTIGUOUS);
    return count;
}

/* Prints what begins at `at`, and returns its size. */
static size_t print_packet(FILE *out, const struct trace_format *format, const struct aux_stream *stream,
                           size_t index, u64 at, struct print_state *state)
{
    const struct aux_extent *extent = &stream->extents[index];
    size_t left = extent->size - at;
    if (left >= LONGEST_PACKET)
        return format->print(out, extent->bytes + at, left, left, state);
    u8 bytes[LONGEST_PACKET];
    return format->print(out, bytes, gather(stream, index, at, bytes, sizeof bytes), left, state);
}

static void print_offset(FILE *out, u64 file_offset)
{
    fprintf(out, "  0x%08" PRIx64 "  ", file_offset);
}

/* A snapshot starts anywhere, so only from a sync point on can its packets be told apart. */
static u64 skip_to_sync_point(FILE *out, const struct trace_format *format, const struct aux_extent *extent)
{
    size_t skipped = format->find_sync_point(extent->bytes, extent->size);
    if (skipped) {
        print_offset(out, extent->file_offset);
        fprintf(out, "%zu bytes %s %s\n", skipped, skipped < extent->size ? "before the first" : "without a",
                format->sync_point_name);
    }
    return skipped;
}

void dump_extent(FILE *out, const struct trace_format *format, const struct aux_stream *stream, size_t index,
                 struct dump_state *state)
{
    const struct aux_extent *extent = &stream->extents[index];
    if (extent->join != AUX_CONTIGUOUS)
        *state = (struct dump_state){0};
    if (extent->join == AUX_LOST_DATA) {
        print_offset(out, extent->file_offset);
        fputs("trace data was lost here\n", out);
    }
    u64 at = extent->join == AUX_SNAPSHOT && !format->record_size ? skip_to_sync_point(out, format, extent)
                                                                  : state->printed;
    while (at < extent->size && !ferror(out)) {
        print_offset(out, extent->file_offset + at);
        at += print_packet(out, format, stream, index, at, &state->format);
        fputc('\n', out);
    }
    state->printed = at - extent->size;
}
