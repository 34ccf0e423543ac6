#include "plan/cutter.h"

#include "base/file.h"
#include "bts/decoder.h"
#include "perfdata/clock.h"
#include "perfdata/recording.h"
#include "pt/reader.h"

enum {
    LONGEST_PSB_PLUS = 512,
    /* A piece this many times too long ends at any PSB, even one that leaves the time or thread in doubt. */
    PATIENCE = 32,
    RELEASE_EVERY = 4 << 20,
};

/* The TSCs of two CPUs, and so a buffer's reference, may differ by this much. */
#define TSC_SKEW (UINT64_C(1) << 24)

struct cutter {
    struct stream *stream;
    const struct flow_setup *setup;
    size_t piece_size, longest_piece;
    const struct turn *turns;
    size_t turn_count, next_turn;
    bool trusts_references;
    cut_list cuts;
};

static const struct part *part_of(const struct cutter *cutter, size_t part)
{
    return &cutter->stream->parts.items[part];
}

static u64 to_ns(const struct cutter *cutter, u64 tsc)
{
    return tsc ? tsc_to_ns(recording_clock(cutter->setup->recording), tsc) : 0;
}

static u64 last_floor(const struct cutter *cutter)
{
    return cutter->cuts.count ? VEC_LAST(&cutter->cuts)->floor : 0;
}

static bool is_plausible(const struct cutter *cutter, u64 tsc, u64 reference)
{
    return to_ns(cutter, tsc) >= last_floor(cutter) &&
           (!cutter->trusts_references || !reference || tsc <= reference + TSC_SKEW);
}

/* The host's TSC by a PSB+ alone; 0 if it does not tell for sure. */
static u64 tsc_of(const struct cutter *cutter, const struct pt_status *status, u64 reference)
{
    u64 offset = 0;
    if (!status->tsc.type || (status->vmcs.type && !status->pip.type))
        return 0;
    if (status->pip.payload & 1 && !pt_guest_offset(&cutter->setup->pt, status->vmcs.payload, &offset))
        return 0;
    return pt_extend_tsc(status->tsc.payload - offset, reference);
}

/* The first timestamp in a piece that does not begin at a cut. */
static u64 first_tsc(struct cutter *cutter, size_t part, size_t offset)
{
    u8 bytes[4 * LONGEST_PSB_PLUS];
    u64 reference = part_of(cutter, part)->extent->reference_tsc, tsc = 0;
    struct pt_reader reader = {.bytes = bytes,
                               .size = stream_copy(cutter->stream, part, offset, bytes, sizeof bytes),
                               .errata = cutter->setup->pt.errata};
    struct pt_packet packet;
    while ((packet = pt_read(&reader)).type != PT_TRUNCATED && packet.type != PT_TSC && packet.type != PT_PSB)
        continue;
    if (packet.type == PT_PSB) {
        struct pt_status status = pt_read_status(&reader);
        tsc = tsc_of(cutter, &status, reference);
    } else if (packet.type == PT_TSC) {
        tsc = pt_extend_tsc(packet.payload, reference);
    }
    /* In a virtual machine, the trace's TSC and the recorder's may be far apart. */
    if (!cutter->cuts.count && tsc > reference + TSC_SKEW)
        cutter->trusts_references = false;
    return tsc && is_plausible(cutter, tsc, reference) ? tsc : 0;
}

/* `tsc` is 0 if the time there is unknown. */
static void begin_piece(struct cutter *cutter, size_t part, size_t offset, u64 tsc, size_t lookahead)
{
    const struct aux_extent *extent = part_of(cutter, part)->extent;
    const struct flow_setup *setup = cutter->setup;
    u64 floor = !setup->has_clock       ? part_timeless_order(part_of(cutter, part))
                : tsc                   ? to_ns(cutter, tsc)
                : setup->moment_is_time ? extent->earliest
                                        : 0;
    struct cut cut = {.stream = cutter->stream,
                      .part = part,
                      .offset = offset,
                      .floor = max_u64(floor, last_floor(cutter)),
                      .ceiling = UINT64_MAX,
                      .reference_tsc = tsc ? tsc : extent->reference_tsc,
                      .number = cutter->cuts.count,
                      .follows_another = lookahead};
    if (cutter->cuts.count) {
        struct cut *last = VEC_LAST(&cutter->cuts);
        /* With no time of its own, it must not squeeze the piece before into that one's first instant. */
        if (!tsc && setup->has_clock)
            cut.floor = max_u64(
                cut.floor, lookahead ? to_ns(cutter, extent->reference_tsc)
                                     : to_ns(cutter, part_of(cutter, part - !offset)->extent->reference_tsc));
        last->ceiling = cut.floor;
        last->lookahead = lookahead;
    }
    VEC_PUSH(&cutter->cuts, cut);
}

static void begin_after_gap(struct cutter *cutter, size_t part, size_t offset, enum problem_kind gap)
{
    bool is_first = !cutter->cuts.count;
    if (!is_first)
        VEC_LAST(&cutter->cuts)->gap_after = gap;
    begin_piece(cutter, part, offset, cutter->setup->has_clock ? first_tsc(cutter, part, offset) : 0, 0);
    VEC_LAST(&cutter->cuts)->gap_before = is_first ? gap : PROBLEM_NONE;
}

/* Between a switch's two records, only the trace before the PSB can tell whether __switch_to has run. */
static bool is_within_switch(struct cutter *cutter, u64 ns)
{
    while (cutter->next_turn < cutter->turn_count && cutter->turns[cutter->next_turn].latest < ns)
        cutter->next_turn++;
    return cutter->next_turn < cutter->turn_count && cutter->turns[cutter->next_turn].earliest <= ns;
}

static void try_cut_at_psb(struct cutter *cutter, size_t part, size_t offset)
{
    const struct part *in = part_of(cutter, part);
    struct pt_reader reader = {.bytes = in->bytes + offset,
                               .at = PT_PSB_SIZE,
                               .size = min_u64(in->size - offset, LONGEST_PSB_PLUS),
                               .errata = cutter->setup->pt.errata};
    struct pt_status status = pt_read_status(&reader);
    if (status.end != PT_PSBEND)
        return;
    u64 tsc = cutter->setup->has_clock ? tsc_of(cutter, &status, in->extent->reference_tsc) : 0;
    if (tsc && !is_plausible(cutter, tsc, in->extent->reference_tsc))
        tsc = 0;
    bool is_clean = !cutter->setup->has_clock || (tsc && !is_within_switch(cutter, to_ns(cutter, tsc)));
    if (is_clean || VEC_LAST(&cutter->cuts)->size > PATIENCE * cutter->piece_size + cutter->longest_piece / 8)
        begin_piece(cutter, part, offset, tsc, reader.at);
}

/* Adds bytes from `at` on to the last piece, up to where it may end, and returns how many. */
static size_t extend_pt(struct cutter *cutter, size_t part, size_t at)
{
    const struct part *in = part_of(cutter, part);
    struct cut *last = VEC_LAST(&cutter->cuts);
    size_t left = min_u64(in->size - at, cutter->longest_piece - last->size);
    size_t count = min_u64(left, last->size < cutter->piece_size ? cutter->piece_size - last->size : 1);
    count += pt_find_psb(in->bytes + at + count, left - count);
    last->size += count;
    if (count < left)
        try_cut_at_psb(cutter, part, at + count);
    else if (last->size == cutter->longest_piece)
        begin_after_gap(cutter, part, at + count, PROBLEM_BAD_PACKET);
    return count;
}

static size_t extend_bts(struct cutter *cutter, size_t part, size_t at)
{
    size_t piece_size = cutter->piece_size * BTS_RECORD_SIZE, left = part_of(cutter, part)->size - at;
    if (VEC_LAST(&cutter->cuts)->size == piece_size)
        begin_piece(cutter, part, at, 0, BTS_RECORD_SIZE);
    struct cut *last = VEC_LAST(&cutter->cuts);
    size_t count = min_u64(left, piece_size - last->size);
    last->size += count;
    return count;
}

cut_list cut_stream(struct stream *stream, const struct flow_setup *setup, size_t piece_size)
{
    struct cutter cutter = {.stream = stream,
                            .setup = setup,
                            .piece_size = piece_size,
                            .longest_piece = max_u64(8 << 20, UINT64_C(1) << (13 + setup->trace->psb_period)),
                            .trusts_references = true};
    if (setup->traces_kernel && setup->moment_is_time && stream->aux->cpu >= 0)
        cutter.turns = timeline_turns(setup->timeline, timeline_host(setup->timeline), stream->aux->cpu,
                                      &cutter.turn_count);
    for (size_t part = 0; part < stream->parts.count; part++) {
        const struct part *in = part_of(&cutter, part);
        if (!part || in->gap_before)
            begin_after_gap(&cutter, part, 0, in->gap_before);
        for (size_t at = 0, released = 0; at < in->size;) {
            at += (setup->trace->kind == TRACE_PT ? extend_pt : extend_bts)(&cutter, part, at);
            if (setup->trace->kind == TRACE_PT && stream->releases_pages &&
                (at - released > RELEASE_EVERY || at == in->size)) {
                file_release(in->bytes + released, at - released);
                released = at;
            }
        }
    }
    return cutter.cuts;
}
