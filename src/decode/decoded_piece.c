#include "decode/decoded_piece.h"

#include "decode/recorded.h"
#include "decode/timeline_locator.h"

static void clear(struct decoded_piece *decoded)
{
    output_clear(&decoded->output);
    decoded->owners.count = decoded->open_choices.count = 0;
}

void decoded_piece_free(struct decoded_piece *decoded)
{
    output_free(&decoded->output);
    VEC_FREE(&decoded->owners);
    VEC_FREE(&decoded->open_choices);
}

void decode_workspace_free(struct decode_workspace *workspace)
{
    VEC_FREE(&workspace->bytes);
    if (workspace->cache)
        workspace->free_cache(workspace->cache);
    *workspace = (struct decode_workspace){0};
}

/* A copy, so that extents join up, and so that the recording's pages need not stay in memory. */
static struct piece_bytes load_bytes(const struct piece *piece, const struct trace_format *format,
                                     struct decode_workspace *workspace)
{
    size_t wanted = piece->size + (piece->lookahead ? piece->lookahead + format->preview_size : 0);
    VEC_RESERVE(&workspace->bytes, format->earlier_size + wanted);
    u8 *earlier = workspace->bytes.items, *bytes = earlier + format->earlier_size;
    size_t copied = stream_copy(piece->stream, piece->extent, piece->offset, bytes, wanted);
    size_t readable = min_u64(piece->size + piece->lookahead, copied);
    return (struct piece_bytes){
        .bytes = bytes,
        .size = piece->size,
        .readable = readable,
        .preview = copied - readable,
        .earlier_bytes = earlier,
        .earlier_size =
            stream_copy_earlier(piece->stream, piece->extent, piece->offset, earlier, format->earlier_size),
        .follows_another = piece->follows_another,
        .reference_tsc = piece->reference_tsc,
        .earliest_ns = piece->earliest,
        .latest_ns = piece->latest};
}

static void add_gap(struct trace_output *output, const struct trace_format *format, enum problem_kind kind,
                    size_t offset)
{
    const char *cause = kind == PROBLEM_LOST_DATA      ? "the trace buffer ran full"
                        : kind == PROBLEM_SNAPSHOT_GAP ? "trace was overwritten before it was saved"
                                                       : format->lacks_sync_point;
    if (kind)
        output_add_hole(output, (struct hole){.kind = kind, .cause = cause, .offset = offset});
}

/* Decodes the piece once, and leaves in `locator` what came of it. */
static void decode_once(struct decoded_piece *decoded, const struct setup *setup,
                        const struct piece_bytes *bytes, void *cache, correction_list *corrections,
                        struct timeline_locator *locator)
{
    const struct piece *piece = decoded->piece;
    struct trace_output *output = &decoded->output;
    clear(decoded);
    timeline_locator_init(locator, setup, piece, &decoded->owners, corrections);
    locator->open_choices = &decoded->open_choices;
    if (piece->gap_before) {
        /* A hole needs a run, to tell whose it is. */
        locator->base.arrive(&locator->base, OCCASION_RESUME, piece->earliest, 0);
        output_begin_run(output, piece->earliest, locator->base.owner, 0, 0);
        add_gap(output, setup->format, piece->gap_before, 0);
    }
    setup->format->decode(
        setup->format_settings, bytes,
        &(struct decoder_tools){
            .graph = decoded->graph, .locator = &locator->base, .output = output, .cache = cache});
}

/* Whether the trace fits as well if the later of two files was there all along. */
static bool fits_rival_too(const struct decoded_piece *decoded, const struct setup *setup,
                           const struct piece_bytes *bytes, void *cache, correction_list *corrections,
                           struct correction change)
{
    while (corrections->count && VEC_LAST(corrections)->offset > change.offset)
        corrections->count--;
    VEC_PUSH(corrections, change);
    struct decoded_piece trial = {.piece = decoded->piece, .graph = decoded->graph};
    struct timeline_locator locator;
    decode_once(&trial, setup, bytes, cache, corrections, &locator);
    bool fits = trial.output.holes.count <= decoded->output.holes.count;
    decoded_piece_free(&trial);
    return fits;
}

static void decode_trace(struct decoded_piece *decoded, const struct setup *setup,
                         struct decode_workspace *workspace)
{
    const struct piece *piece = decoded->piece;
    struct trace_output *output = &decoded->output;
    struct piece_bytes bytes = load_bytes(piece, setup->format, workspace);
    correction_list corrections = {0};
    struct timeline_locator locator;
    do
        decode_once(decoded, setup, &bytes, workspace->cache, &corrections, &locator);
    while (locator.wants_retry);

    const struct rivalry *rivalry = &locator.rivalry;
    if (rivalry->image && setup->follows_calls &&
        fits_rival_too(decoded, setup, &bytes, workspace->cache, &corrections, rivalry->change))
        output_add_hole(output,
                        (struct hole){.kind = PROBLEM_DOUBTFUL_CODE,
                                      .cause = "another file took its place, and the trace fits both and "
                                               "does not tell when",
                                      .remedy = "record with tsc and mtc, and with --timestamp",
                                      .image = rivalry->image,
                                      .ip = rivalry->address,
                                      .offset = rivalry->change.offset,
                                      .is_note = true});
    VEC_FREE(&corrections);
    add_gap(output, setup->format, piece->gap_after, piece->size);
    output_limit_time(output, piece->latest);
}

void decode_piece(struct decoded_piece *decoded, const struct piece *piece, const struct setup *setup,
                  struct graph *graph, struct decode_workspace *workspace)
{
    decoded->piece = piece;
    decoded->graph = graph;
    if (!piece->stream) {
        clear(decoded);
        recorded_decode(piece, setup, graph, &decoded->owners, &decoded->output);
        return;
    }
    if (!workspace->cache && setup->format->new_cache) {
        workspace->cache = setup->format->new_cache();
        workspace->free_cache = setup->format->free_cache;
    }
    decode_trace(decoded, setup, workspace);
}
