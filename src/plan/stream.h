/*
 * A stream is all the trace that came through one AUX buffer, which follows one CPU or one thread. It lies in
 * the file as many extents. Here those are joined: where snapshots overlap, each byte is kept once, and where
 * trace is missing between two, the later one says so.
 */
#pragma once

#include "plan/setup.h"

struct stream {
    const struct aux_stream *aux;         /* as recorded */
    size_t index;                         /* among the recording's streams */
    VEC(struct extent) extents;           /* one for each that was recorded; some may be left empty */
    VEC(struct extent_note) notes;        /* beside those, in a survey */
    const struct extent_note *zoom_notes; /* likewise, in a zoom; else NULL */
    u64 size;
    bool releases_pages; /* the recording is too large to stay in memory */
};

/* For the recording's stream with this index. */
void stream_init(struct stream *stream, size_t index, const struct setup *setup);
void stream_free(struct stream *stream);

/*
 * Copies up to `size` bytes from `offset` in an extent on, stopping at a gap, and says how many there were.
 */
size_t stream_copy(const struct stream *stream, size_t extent, size_t offset, u8 *bytes, size_t size);
/* The same for up to `size` bytes that end at that place. */
size_t stream_copy_earlier(const struct stream *stream, size_t extent, size_t offset, u8 *bytes, size_t size);

/*
 * The order of an extent of a trace without a clock. Its own AUX record is written before the thread runs
 * elsewhere; the one before it may be far older, and of another thread.
 */
static inline u64 extent_timeless_order(const struct extent *extent)
{
    return extent->recorded->latest != MOMENT_NEVER ? extent->recorded->latest : extent->recorded->earliest;
}
