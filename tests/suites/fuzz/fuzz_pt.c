/* The PT decoder, the search for overlap and the scan for guests. Input: settings, a world, the trace. */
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
    struct decoder_tools tools = {world.graph, &world.locator, &world.output, pt_cache_new()};
    pt_decode(&settings, &piece, &tools);
    pt_cache_free(tools.cache);
    world_close(&world);
    VEC_FREE(&offsets);
}
