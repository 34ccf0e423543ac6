#include "decode/decoded_piece.h"

#include "bts/decoder.h"
#include "decode/recorded.h"
#include "decode/timeline_locator.h"
#include "ids/ids.h"

static void piece_clear(struct piece *piece)
{
    output_clear(&piece->output);
    piece->owners.count = piece->spans.count = piece->frames.count = piece->steps.count = 0;
    piece->new_edges.count = piece->selected.count = piece->row_of_sample.count = 0;
    piece->next_span = piece->next_step = piece->next_detail = 0;
    piece->function_bits = 0;
    piece->first_branch = NO_ROW;
    piece->stitched = (struct tally){0};
}

void piece_free(struct piece *piece)
{
    output_free(&piece->output);
    VEC_FREE(&piece->bytes);
    VEC_FREE(&piece->owners);
    VEC_FREE(&piece->spans);
    VEC_FREE(&piece->frames);
    VEC_FREE(&piece->steps);
    VEC_FREE(&piece->new_edges);
    VEC_FREE(&piece->selected);
    VEC_FREE(&piece->row_of_sample);
    free(piece);
}

void piece_scratch_free(struct piece_scratch *scratch)
{
    pt_scratch_free(scratch->pt);
    VEC_FREE(&scratch->edge_counts);
    VEC_FREE(&scratch->last_pieces);
    VEC_FREE(&scratch->calls);
    VEC_FREE(&scratch->packed);
}

u32 piece_owner(struct piece *piece, const struct flow_setup *setup, struct thread *thread, i32 cpu,
                u64 moment, u64 *comm_until)
{
    struct owner owner = {.thread = thread,
                          .comm = timeline_comm(thread, moment, comm_until),
                          .last_exec = timeline_last_exec(thread, moment),
                          .cpu = cpu};
    const struct owner *last = piece->owners.count ? VEC_LAST(&piece->owners) : NULL;
    if (!last || last->thread != thread || last->comm != owner.comm || last->last_exec != owner.last_exec ||
        last->cpu != cpu) {
        owner.command = command_of(thread, moment);
        owner.is_selected =
            setup_selects_cpu(setup, cpu) && setup_selects_thread(setup, thread, owner.comm, owner.command);
        VEC_PUSH(&piece->owners, owner);
    }
    return (u32)piece->owners.count - 1;
}

u64 piece_file_offset(const struct piece *piece, size_t offset)
{
    const struct cut *cut = piece->cut;
    const struct part *part = &cut->stream->parts.items[cut->part];
    for (offset = cut->offset + min_u64(offset, cut->size); offset > part->size; part++)
        offset -= part->size;
    return part->extent->file_offset + (u64)(part->bytes - part->extent->bytes) + offset;
}

/* A copy, so that parts join up, and so that the recording's pages need not stay in memory. */
static void load_bytes(struct piece *piece)
{
    const struct cut *cut = piece->cut;
    size_t size = cut->size + (cut->lookahead ? cut->lookahead + PT_PREVIEW_SIZE : 0);
    piece->bytes.count = 0;
    VEC_RESERVE(&piece->bytes, size);
    piece->bytes.count = stream_copy(cut->stream, cut->part, cut->offset, piece->bytes.items, size);
}

static void add_gap(struct piece *piece, enum problem_kind kind, size_t offset)
{
    const char *cause = kind == PROBLEM_LOST_DATA      ? "the trace buffer ran full"
                        : kind == PROBLEM_SNAPSHOT_GAP ? "trace was overwritten before it was saved"
                                                       : "the trace goes on for megabytes without a PSB";
    if (kind)
        output_add_hole(&piece->output, (struct hole){.kind = kind, .cause = cause, .offset = offset});
}

/* Copies up to `most` bytes that lead up to a cut without a gap, and says how many there were. */
static size_t copy_earlier(const struct cut *cut, u8 *bytes, size_t most)
{
    const struct part *parts = cut->stream->parts.items;
    size_t part = cut->part, offset = cut->offset, size = 0;
    while (size < most && (offset || (part && !parts[part].gap_before))) {
        offset = offset ? offset : parts[--part].size;
        size_t step = min_u64(offset, most - size);
        offset -= step;
        size += step;
    }
    return stream_copy(cut->stream, part, offset, bytes, size);
}

static void decode_bts(struct piece *piece, const struct flow_setup *setup, struct trace_host *host)
{
    const struct cut *cut = piece->cut;
    u8 earlier[64 * BTS_RECORD_SIZE];
    struct bts_piece bts = {.bytes = piece->bytes.items,
                            .size = min_u64(cut->size, piece->bytes.count),
                            .earlier_bytes = earlier,
                            .earlier_size = copy_earlier(cut, earlier, sizeof earlier),
                            .time_ns = cut->floor};
    bts_decode(&bts, setup->graph, host, &piece->output);
}

static void decode_pt(struct piece *piece, const struct flow_setup *setup, struct piece_scratch *scratch,
                      struct trace_host *host)
{
    const struct cut *cut = piece->cut;
    size_t readable = min_u64(cut->size + cut->lookahead, piece->bytes.count);
    struct pt_piece pt = {.bytes = piece->bytes.items,
                          .size = cut->size,
                          .readable = readable,
                          .preview = piece->bytes.count - readable,
                          .follows_another = cut->follows_another,
                          .reference_tsc = cut->reference_tsc,
                          .floor_ns = cut->floor,
                          .ceiling_ns = cut->ceiling};
    if (!scratch->pt)
        scratch->pt = pt_scratch_new();
    pt_decode(&setup->pt, &pt, setup->graph, scratch->pt, host, &piece->output);
}

static void decode_trace(struct piece *piece, const struct flow_setup *setup, struct piece_scratch *scratch)
{
    const struct cut *cut = piece->cut;
    correction_list corrections = {0};
    struct locator locator;
    load_bytes(piece);
    do {
        piece_clear(piece);
        locator_init(&locator, setup, piece, &corrections);
        if (cut->gap_before) {
            locator.host.arrive(&locator.host, OCCASION_RESUME, cut->floor, 0);
            output_begin_run(&piece->output, cut->floor, locator.host.owner, 0, 0);
            add_gap(piece, cut->gap_before, 0);
        }
        if (setup->trace->kind == TRACE_PT)
            decode_pt(piece, setup, scratch, &locator.host);
        else
            decode_bts(piece, setup, &locator.host);
    } while (locator.wants_retry);
    VEC_FREE(&corrections);
    add_gap(piece, cut->gap_after, cut->size);
    output_limit_time(&piece->output, cut->ceiling);
}

void piece_decode(struct piece *piece, const struct flow_setup *setup, struct piece_scratch *scratch)
{
    if (piece->cut->stream) {
        decode_trace(piece, setup, scratch);
    } else {
        piece_clear(piece);
        recorded_decode(piece, setup);
    }
}
