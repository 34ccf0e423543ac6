#include "pt/format.h"

#include "perfdata/clock.h"
#include "perfdata/facts.h"
#include "perfdata/recording.h"
#include "perfdata/settings.h"
#include "perfdata/sideband.h"
#include "pt/address_scan.h"
#include "pt/decoder.h"
#include "pt/errata.h"
#include "pt/guest_scan.h"
#include "pt/overlap.h"
#include "pt/print.h"
#include "pt/timing.h"

/* ---- Settings ---- */

static bool has_clock(const struct recording *recording)
{
    return recording_trace_settings(recording)->has_tsc && recording_clock(recording)->is_known;
}

static enum trace_depth depth_for(const struct recording *recording, enum trace_depth asked)
{
    const struct trace_settings *trace = recording_trace_settings(recording);
    if (asked != DEPTH_EVERY_BRANCH)
        return asked;
    if (!trace->has_branches)
        return DEPTH_EVENTS;
    return trace->no_tnt ? DEPTH_ADDRESSES : DEPTH_EVERY_BRANCH;
}

static u64 to_ns(const void *clock, u64 tsc)
{
    return tsc_to_ns(clock, tsc);
}

/* Old recordings lack it. The TSC ticks at this many times the bus clock of 100 MHz. */
static u32 non_turbo_ratio(const struct trace_settings *trace, const struct tsc_clock *clock)
{
    if (trace->max_non_turbo_ratio || !clock->is_known)
        return trace->max_non_turbo_ratio;
    return (u32)((ns_to_tsc(clock, clock->zero + 1000) + 50) / 100);
}

/* The trace cannot have begun long before the first record. */
static u64 earliest_tsc(const struct recording *recording)
{
    const u64 slack_ns = 10 * NS_PER_SECOND;
    if (!has_clock(recording) || !recording_is_timed(recording))
        return 0;
    const struct tsc_clock *clock = recording_clock(recording);
    struct sideband record = {0};
    for (size_t i = 0; i < recording_sideband_count(recording) && !record.moment; i++)
        recording_sideband(recording, i, &record);
    u64 first = record.moment ? ns_to_tsc(clock, record.moment) : 0;
    return first - min_u64(first, ns_to_tsc(clock, clock->zero + slack_ns));
}

static void *make_settings(const struct decoder_options *options)
{
    const struct trace_settings *trace = recording_trace_settings(options->recording);
    const struct tsc_clock *clock = recording_clock(options->recording);
    const struct recording_facts *facts = recording_facts(options->recording);
    struct pt_settings *settings = mem_alloc(1, sizeof *settings);
    *settings =
        (struct pt_settings){.clock = {.mtc_period = trace->mtc_period,
                                       .tsc_ctc_numerator = trace->has_mtc ? trace->tsc_ctc_numerator : 0,
                                       .tsc_ctc_denominator = trace->tsc_ctc_denominator,
                                       .non_turbo_ratio = non_turbo_ratio(trace, clock)},
                             .to_ns = has_clock(options->recording) ? to_ns : NULL,
                             .clock_context = clock,
                             .earliest_tsc = earliest_tsc(options->recording),
                             .guest_offsets = options->guest_offsets,
                             .errata = pt_errata(facts->cpu_family, facts->cpu_model),
                             .depth = options->depth,
                             .no_return_compression = trace->no_return_compression,
                             .has_event_trace = trace->has_event_trace};
    return settings;
}

/* ---- Sync points ---- */

/* The host's TSC by a PSB+ alone; 0 if it does not tell. */
static u64 tsc_of(const struct pt_settings *settings, const struct pt_status *status, u64 reference_tsc)
{
    struct pt_machine machine = {.in_guest = status->pip.payload & 1, .vmcs = status->vmcs.payload};
    if (!status->tsc.type)
        return 0;
    return timing_host_tsc(settings, &machine, status->tsc.payload, reference_tsc,
                           status->vmcs.type && !status->pip.type);
}

static bool read_sync_point(const void *context, const u8 *bytes, size_t size, u64 reference_tsc,
                            struct sync_point *point)
{
    enum { LONGEST_PSB_PLUS = 512 }; /* a real one has a few dozen bytes, and some padding */
    const struct pt_settings *settings = context;
    struct pt_reader reader = {.bytes = bytes,
                               .at = PT_PSB_SIZE,
                               .size = min_u64(size, LONGEST_PSB_PLUS),
                               .errata = settings->errata};
    struct pt_status status = pt_read_status(&reader);
    *point = (struct sync_point){.size = reader.at, .tsc = tsc_of(settings, &status, reference_tsc)};
    return status.end == PT_PSBEND;
}

static u64 first_tsc(const void *context, const u8 *bytes, size_t size, u64 reference_tsc)
{
    const struct pt_settings *settings = context;
    struct pt_reader reader = {.bytes = bytes, .size = size, .errata = settings->errata};
    for (struct pt_packet packet; (packet = pt_read(&reader)).type != PT_TRUNCATED;) {
        if (packet.type == PT_TSC)
            return pt_extend_tsc(packet.payload, reference_tsc);
        if (packet.type == PT_PSB) {
            struct pt_status status = pt_read_status(&reader);
            return tsc_of(settings, &status, reference_tsc);
        }
    }
    return 0;
}

/* ---- The table ---- */

static void find_guest_clocks(const void *settings, const struct extent *extents, size_t count,
                              guest_clock_list *clocks)
{
    pt_find_guest_clocks(settings, extents, count, clocks);
}

static void scan_addresses(const void *settings, const struct aux_extent *extent, struct first_runs *runs)
{
    pt_scan_addresses(settings, extent, runs);
}

static void *new_cache(void)
{
    return pt_cache_new();
}

static void free_cache(void *cache)
{
    pt_cache_free(cache);
}

static void decode(const void *settings, const struct piece_bytes *piece, const struct decoder_tools *tools)
{
    pt_decode(settings, piece, tools);
}

const struct trace_format pt_format = {
    .has_clock = has_clock,
    .depth_for = depth_for,
    .make_settings = make_settings,
    .find_overlap = pt_find_overlap,
    .find_guest_clocks = find_guest_clocks,
    .scan_addresses = scan_addresses,
    .sync_point_name = "PSB",
    .lacks_sync_point = "the trace goes on for megabytes without a PSB",
    .find_sync_point = pt_find_psb,
    .read_sync_point = read_sync_point,
    .first_tsc = first_tsc,
    .preview_size = PT_PREVIEW_SIZE,
    .new_cache = new_cache,
    .free_cache = free_cache,
    .decode = decode,
    .print = pt_print_packet,
};
