#include "plan/cutter.h"

#include "base/file.h"
#include "perfdata/clock.h"
#include "perfdata/digest.h"
#include "perfdata/recording.h"
#include "plan/zoom_extents.h"

enum {
    /*
     * A piece this many times too long ends at any sync point, even one that leaves time or thread in doubt.
     */
    PATIENCE = 32,
    /* So much trace without a sync point is damage, unless the recording asked for so few. */
    LONGEST_PIECE = 8 << 20,
    FIRST_TSC_WITHIN = 2048, /* bytes after a gap */
    RELEASE_EVERY = 4 << 20, /* bytes of a large recording that have been searched */
};

/* The TSCs of two CPUs, and so a buffer's reference, may differ by this much. */
#define TSC_SKEW (UINT64_C(1) << 24)

struct cutter {
    struct stream *stream;
    const struct setup *setup;
    size_t piece_size, longest_piece;
    const struct turn *turns; /* of the stream's CPU, if the trace shows context switches */
    size_t turn_count, next_turn;
    bool trusts_references; /* no timestamp should be later than its extent's `reference_tsc` */
    piece_list pieces;
};

static const struct extent *extent_at(const struct cutter *cutter, size_t extent)
{
    return &cutter->stream->extents.items[extent];
}

static u64 reference_of(const struct cutter *cutter, size_t extent)
{
    return extent_at(cutter, extent)->recorded->reference_tsc;
}

/* ---- Time ---- */

static u64 to_ns(const struct cutter *cutter, u64 tsc)
{
    return tsc ? tsc_to_ns(recording_clock(cutter->setup->recording), tsc) : 0;
}

static u64 last_earliest(const struct cutter *cutter)
{
    return cutter->pieces.count ? VEC_LAST(&cutter->pieces)->earliest : 0;
}

/* `tsc`, or 0 if it is out of order. A damaged one would otherwise bound the times of all later pieces. */
static u64 if_plausible(const struct cutter *cutter, u64 tsc, u64 reference)
{
    bool is_plausible = to_ns(cutter, tsc) >= last_earliest(cutter) &&
                        (!cutter->trusts_references || !reference || tsc <= reference + TSC_SKEW);
    return is_plausible ? tsc : 0;
}

/* The first timestamp after a gap, or 0. */
static u64 first_tsc(struct cutter *cutter, size_t extent, size_t offset)
{
    const struct setup *setup = cutter->setup;
    if (!setup->has_clock || !setup->format->first_tsc)
        return 0;
    u8 bytes[FIRST_TSC_WITHIN];
    size_t size = stream_copy(cutter->stream, extent, offset, bytes, sizeof bytes);
    u64 reference = reference_of(cutter, extent);
    u64 tsc = setup->format->first_tsc(setup->format_settings, bytes, size, reference);
    /* In a virtual machine, the trace's TSC and the recorder's may be far apart. */
    if (!cutter->pieces.count && tsc > reference + TSC_SKEW)
        cutter->trusts_references = false;
    return if_plausible(cutter, tsc, reference);
}

/* ---- Pieces ---- */

/* `tsc` is 0 if the time there is unknown. `lookahead` is for the piece before, and 0 after a gap. */
static void begin_piece(struct cutter *cutter, size_t extent, size_t offset, u64 tsc, size_t lookahead)
{
    const struct setup *setup = cutter->setup;
    const struct extent *in = extent_at(cutter, extent);
    u64 earliest = !setup->has_clock       ? extent_timeless_order(in)
                   : tsc                   ? to_ns(cutter, tsc)
                   : setup->moment_is_time ? in->recorded->earliest
                                           : 0;
    struct piece piece = {.stream = cutter->stream,
                          .extent = extent,
                          .offset = offset,
                          .earliest = max_u64(earliest, last_earliest(cutter)),
                          .latest = UINT64_MAX,
                          .reference_tsc = tsc ? tsc : in->recorded->reference_tsc,
                          .number = cutter->pieces.count,
                          .follows_another = lookahead};
    if (cutter->pieces.count) {
        /*
         * With no time of its own, it must not squeeze the piece before into that one's first instant. So it
         * begins when the last bytes of that piece were copied.
         */
        if (!tsc && setup->has_clock) {
            size_t ends_in = lookahead || offset ? extent : extent - 1;
            piece.earliest = max_u64(piece.earliest, to_ns(cutter, reference_of(cutter, ends_in)));
        }
        VEC_LAST(&cutter->pieces)->latest = piece.earliest;
        VEC_LAST(&cutter->pieces)->lookahead = lookahead;
    }
    VEC_PUSH(&cutter->pieces, piece);
}

/* For the piece that has just begun, if cutting from there on gives the same pieces. */
static void note_cut(struct cutter *cutter)
{
    const struct piece *piece = VEC_LAST(&cutter->pieces);
    struct extent_note *note = cutter->setup->is_survey ? VEC_LAST(&cutter->stream->notes) : NULL;
    if (note && !note->cut) {
        note->cut = piece->offset + 1;
        note->cut_ns = piece->earliest;
    }
}

/* Also for the first piece, whose `gap` may be PROBLEM_NONE. */
static void begin_after_gap(struct cutter *cutter, size_t extent, size_t offset, enum problem_kind gap)
{
    bool is_first = !cutter->pieces.count;
    if (!is_first)
        VEC_LAST(&cutter->pieces)->gap_after = gap;
    begin_piece(cutter, extent, offset, first_tsc(cutter, extent, offset), 0);
    VEC_LAST(&cutter->pieces)->gap_before = is_first ? gap : PROBLEM_NONE;
}

/*
 * Between a switch's two records, only the trace before the sync point can tell whether __switch_to has run.
 */
static bool is_within_switch(struct cutter *cutter, u64 ns)
{
    while (cutter->next_turn < cutter->turn_count && cutter->turns[cutter->next_turn].latest < ns)
        cutter->next_turn++;
    return cutter->next_turn < cutter->turn_count && cutter->turns[cutter->next_turn].earliest <= ns;
}

static void try_cut_at_sync_point(struct cutter *cutter, size_t extent, size_t offset)
{
    const struct setup *setup = cutter->setup;
    const struct extent *in = extent_at(cutter, extent);
    u64 reference = in->recorded->reference_tsc;
    struct sync_point point;
    if (!setup->format->read_sync_point(setup->format_settings, in->bytes + offset, in->size - offset,
                                        reference, &point))
        return;
    u64 tsc = setup->has_clock ? if_plausible(cutter, point.tsc, reference) : 0;
    bool is_clean = !setup->has_clock || (tsc && !is_within_switch(cutter, to_ns(cutter, tsc)));
    if (is_clean ||
        VEC_LAST(&cutter->pieces)->size > PATIENCE * cutter->piece_size + cutter->longest_piece / 8)
        begin_piece(cutter, extent, offset, tsc, point.size);
    if (is_clean)
        note_cut(cutter);
}

/* Adds bytes from `at` on to the last piece, up to where it may end, and returns how many. */
static size_t extend_to_sync_point(struct cutter *cutter, size_t extent, size_t at)
{
    const struct extent *in = extent_at(cutter, extent);
    struct piece *last = VEC_LAST(&cutter->pieces);
    size_t left = min_u64(in->size - at, cutter->longest_piece - last->size);
    size_t count = min_u64(left, last->size < cutter->piece_size ? cutter->piece_size - last->size : 1);
    count += cutter->setup->format->find_sync_point(in->bytes + at + count, left - count);
    last->size += count;
    if (count < left)
        try_cut_at_sync_point(cutter, extent, at + count);
    else if (last->size == cutter->longest_piece)
        begin_after_gap(cutter, extent, at + count, PROBLEM_BAD_PACKET);
    return count;
}

static void add_packets(struct cutter *cutter, size_t extent, size_t at)
{
    const struct extent *in = extent_at(cutter, extent);
    for (size_t released = 0; at < in->size;) {
        at += extend_to_sync_point(cutter, extent, at);
        if (cutter->stream->releases_pages && (at - released > RELEASE_EVERY || at == in->size)) {
            file_release(in->bytes + released, at - released);
            released = at;
        }
    }
}

/* Any record can begin a piece, so they are only counted. */
static void add_records(struct cutter *cutter, size_t extent)
{
    size_t record_size = cutter->setup->format->record_size, piece_size = cutter->piece_size * record_size;
    for (size_t at = 0, size = extent_at(cutter, extent)->size, count; at < size; at += count) {
        if (VEC_LAST(&cutter->pieces)->size == piece_size)
            begin_piece(cutter, extent, at, 0, record_size);
        struct piece *last = VEC_LAST(&cutter->pieces);
        count = min_u64(size - at, piece_size - last->size);
        last->size += count;
    }
}

static void add_extent(struct cutter *cutter, size_t extent, bool follows_skipped)
{
    const struct extent *in = extent_at(cutter, extent);
    size_t at = follows_skipped ? min_u64(cutter->stream->zoom_notes[extent].cut - 1, in->size) : 0;
    if (cutter->setup->is_survey)
        VEC_PUSH(&cutter->stream->notes, (struct extent_note){.digest = extent_digest(in->recorded)});
    if (!extent || (in->gap_before && !at)) {
        begin_after_gap(cutter, extent, 0, in->gap_before);
        if (in->size && first_tsc(cutter, extent, 0))
            note_cut(cutter);
    } else if (follows_skipped && in->size - at > LONGEST_PACKET) {
        try_cut_at_sync_point(cutter, extent, at);
    }
    if (cutter->setup->format->record_size)
        add_records(cutter, extent);
    else
        add_packets(cutter, extent, at);
}

piece_list cut_stream(struct stream *stream, const struct setup *setup, size_t piece_size)
{
    u64 sync_period = UINT64_C(2048) << setup->trace->psb_period;
    struct cutter cutter = {.stream = stream,
                            .setup = setup,
                            .piece_size = piece_size,
                            .longest_piece = max_u64(LONGEST_PIECE, 4 * sync_period),
                            .trusts_references = true};
    if (setup->traces_kernel && setup->moment_is_time && stream->aux->cpu >= 0)
        cutter.turns = timeline_turns(setup->timeline, timeline_host(setup->timeline), stream->aux->cpu,
                                      &cutter.turn_count);
    bool *wanted = stream->zoom_notes
                       ? zoom_wanted_extents(setup->selection, stream->zoom_notes, stream->extents.count)
                       : NULL;
    for (size_t extent = 0; extent < stream->extents.count; extent++)
        if (!wanted || wanted[extent])
            add_extent(&cutter, extent, wanted && extent && !wanted[extent - 1]);
    free(wanted);
    return cutter.pieces;
}
