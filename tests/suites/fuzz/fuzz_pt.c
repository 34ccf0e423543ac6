/*
 * The PT decoder, with its table of strides against the ordinary walk; the search for overlap; and the scan
 * for guests. Input: settings, a world, the trace.
 */
#include "world.h"

#include "pt/decoder.h"
#include "pt/guest_scan.h"
#include "pt/overlap.h"

enum { IS_TIMELESS = 1, NO_RETURN_COMPRESSION = 2, HAS_EVENT_TRACE = 4, HAS_OFFSETS = 8, HAS_LATEST = 16 };

static u64 to_ns(const void *context, u64 tsc)
{
    (void)context;
    return tsc / 2;
}

static struct pt_settings read_settings(struct cursor *input, u8 flags, guest_offset_list *offsets)
{
    struct pt_settings settings = {.to_ns = flags & IS_TIMELESS ? NULL : to_ns,
                                   .no_return_compression = flags & NO_RETURN_COMPRESSION,
                                   .has_event_trace = flags & HAS_EVENT_TRACE,
                                   .guest_offsets = offsets,
                                   .depth = flags >> 6};
    settings.errata = cursor_u8(input);
    settings.clock.mtc_period = cursor_u8(input) % 16;
    settings.clock.tsc_ctc_numerator = cursor_u32(input);
    settings.clock.tsc_ctc_denominator = cursor_u32(input);
    settings.clock.non_turbo_ratio = cursor_u32(input);
    if (!settings.clock.tsc_ctc_denominator)
        settings.clock.tsc_ctc_numerator = 0;
    if (flags & HAS_OFFSETS)
        VEC_PUSH(offsets, (struct guest_offset){.offset = 1 << 20});
    return settings;
}

static void find_overlap(const u8 *bytes, size_t size, size_t cut)
{
    struct overlap overlap;
    if (pt_find_overlap(bytes, cut, bytes + cut / 2, size - cut / 2, &overlap))
        REQUIRE(overlap.old_end <= cut && overlap.new_start <= size - cut / 2);
    if (pt_find_overlap(bytes + cut, size - cut, bytes, cut, &overlap))
        REQUIRE(overlap.old_end <= size - cut && overlap.new_start <= cut);
}

static void scan_for_guests(const struct pt_settings *settings, const u8 *bytes, size_t size, size_t cut)
{
    if (!pt_has_guest(bytes, size))
        return;
    struct pt_guest_scan scan = {.clock.settings = settings->clock, .errata = settings->errata};
    guest_clock_list clocks = {0};
    size_t used = pt_scan_for_guests(&scan, bytes, cut, &clocks);
    REQUIRE(used <= cut);
    REQUIRE(pt_scan_for_guests(&scan, bytes + used, size - used, &clocks) <= size - used);
    VEC_FREE(&clocks);
}

/* A piece ends at a PSB, or with the trace. */
static size_t psb_after(const u8 *bytes, size_t size, size_t at)
{
    const u8 *psb = memmem(bytes + at, size - at, "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202", 16);
    return psb ? (size_t)(psb - bytes) : size;
}

static void require_same(const struct trace_output *a, const struct trace_output *b)
{
    REQUIRE(a->samples.count == b->samples.count && a->runs.count == b->runs.count &&
            a->holes.count == b->holes.count && a->details.count == b->details.count);
    REQUIRE(a->open_block == b->open_block && a->open_cycles == b->open_cycles);
    for (size_t i = 0; i < a->samples.count; i++)
        REQUIRE(a->samples.items[i] == b->samples.items[i]);
    for (size_t i = 0; i < a->runs.count; i++) {
        const struct run *x = &a->runs.items[i], *y = &b->runs.items[i];
        REQUIRE(x->time_ns == y->time_ns && x->cycles == y->cycles && x->first == y->first &&
                x->owner == y->owner && x->state == y->state && x->hole == y->hole && x->extra == y->extra);
    }
    for (size_t i = 0; i < a->holes.count; i++) {
        const struct hole *x = &a->holes.items[i], *y = &b->holes.items[i];
        REQUIRE(x->kind == y->kind && x->cause == y->cause && x->ip == y->ip && x->offset == y->offset);
    }
    for (size_t i = 0; i < a->details.count; i++)
        REQUIRE(a->details.items[i].sample == b->details.items[i].sample);
}

/* First with a table that takes no stride. Then with one that learns, and twice more with what it has learnt.
 */
static void decode_both_ways(const struct pt_settings *settings, const struct piece_bytes *piece,
                             struct world *world)
{
    const struct locator at_first = world->locator;
    struct decoder_tools tools = {world->graph, &world->locator, &world->output, pt_cache_new()};
    struct pt_cache *cache = tools.cache;
    cache->strides.is_full = true;
    pt_decode(settings, piece, &tools);
    REQUIRE(!cache->strides.count);

    struct trace_output output = {0};
    tools.output = &output;
    cache->strides.is_full = false;
    for (int round = 0; round < 3; round++) {
        world->locator = at_first;
        output_clear(&output);
        pt_decode(settings, piece, &tools);
        require_same(&world->output, &output);
    }
    output_free(&output);
    pt_cache_free(cache);
}

void fuzz(struct cursor input)
{
    u8 flags = cursor_u8(&input), share = cursor_u8(&input);
    guest_offset_list offsets = {0};
    struct pt_settings settings = read_settings(&input, flags, &offsets);
    struct world world;
    world_open(&world, &input);
    const u8 *bytes = input.start + input.at;
    size_t size = cursor_left(&input), cut = size * share / 255;
    find_overlap(bytes, size, cut);
    scan_for_guests(&settings, bytes, size, cut);

    cut = psb_after(bytes, size, cut);
    bool is_second = share & 1;
    size_t preview = is_second ? 0 : (size - cut) / 2;
    struct piece_bytes piece = {.bytes = is_second ? bytes + cut : bytes,
                                .size = is_second ? size - cut : cut,
                                .readable = is_second ? size - cut : size - preview,
                                .preview = preview,
                                .follows_another = is_second,
                                .latest_ns = flags & HAS_LATEST ? UINT64_C(1) << 40 : 0};
    decode_both_ways(&settings, &piece, &world);
    world_close(&world);
    VEC_FREE(&offsets);
}
