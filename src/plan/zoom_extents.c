#include "plan/zoom_extents.h"

#include "perfdata/digest.h"

/* So much is read in a few ms, so it is all compared. */
enum { SMALL_TRACE_BYTES = 64 << 20 };

bool *zoom_wanted_extents(const struct selection *selection, const struct extent_note *notes, size_t count)
{
    bool *wanted = mem_zalloc(count, sizeof *wanted);
    for (size_t i = 0; i < count; i++)
        wanted[i] = !i || !selection->windows.count; /* the first tells the cutter what to trust */
    VEC_EACH (window, &selection->windows) {
        /* From the last cut but one before the window, to the first after it. */
        size_t first = 0, last_before = 0, at = 0;
        for (; at < count && !(notes[at].cut && notes[at].cut_ns > window->to); at++) {
            if (notes[at].cut && notes[at].cut_ns < window->from) {
                first = last_before;
                last_before = at;
            }
        }
        for (size_t i = first; i <= at && i < count; i++)
            wanted[i] = true;
    }
    return wanted;
}

bool zoom_has_same_trace(const struct selection *selection, const struct recording *recording)
{
    size_t stream_count, extent_count = 0;
    const struct aux_stream *streams = recording_aux_streams(recording, &stream_count);
    u64 size = 0;
    for (size_t i = 0; i < stream_count; i++) {
        extent_count += streams[i].extent_count;
        size += streams[i].size;
    }
    const struct extent_note *notes = selection->zoom->extents.items;
    bool is_same = extent_count == selection->zoom->extents.count;
    for (size_t i = 0; i < stream_count && is_same; notes += streams[i++].extent_count) {
        bool *wanted = zoom_wanted_extents(selection, notes, streams[i].extent_count);
        for (size_t at = 0; at < streams[i].extent_count && is_same; at++)
            if (wanted[at] || size <= SMALL_TRACE_BYTES)
                is_same = extent_digest(&streams[i].extents[at]) == notes[at].digest;
        free(wanted);
    }
    return is_same;
}
