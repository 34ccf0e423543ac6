#include "perfdata/settings_reader.h"

/* Bit numbers in the config of an intel_pt event. For the other settings, AUXTRACE_INFO gives a mask. */
enum config_bit {
    CONFIG_PASS_THROUGH = 0, /* without it the kernel turns branches on by itself */
    CONFIG_POWER_EVENTS = 4,
    CONFIG_FUP_ON_PTWRITE = 5,
    CONFIG_PTWRITE = 12,
    CONFIG_BRANCHES = 13,
    CONFIG_CYC_THRESHOLD = 19,
    CONFIG_PSB_PERIOD = 24,
    CONFIG_EVENT_TRACE = 31,
    CONFIG_NO_TNT = 55,
};

/* The clock is not known if the numbers are impossible. */
static struct tsc_clock read_conversion(struct cursor *body)
{
    u64 shift = cursor_u64(body), mult = cursor_u64(body), zero = cursor_u64(body);
    if (body->failed || shift >= 64 || !mult || mult > UINT32_MAX)
        return (struct tsc_clock){0};
    return (struct tsc_clock){
        .is_known = true, .shift = (u8)shift, .mult = (u32)mult, .zero = zero, .mask = UINT64_MAX};
}

bool clock_read(struct tsc_clock *clock, const struct record *record)
{
    struct cursor body = record_body(record);
    struct tsc_clock read = read_conversion(&body);
    if (body.failed)
        return false;
    /* Before Linux 5.10 the record ends here. */
    u64 cycles = cursor_u64(&body), mask = cursor_u64(&body);
    bool has_zero = cursor_u8(&body), is_short = cursor_u8(&body);
    if (is_short) {
        read.cycles = cycles;
        read.mask = mask;
    }
    if (read.is_known && (has_zero || body.failed))
        *clock = read;
    return true;
}

static char *skip_spaces(char *text)
{
    return text + strspn(text, " ");
}

static bool read_filter_kind(char **text, enum filter_kind *kind)
{
    static const char *const words[] = {
        [FILTER_TRACE] = "filter ",
        [FILTER_START] = "start ",
        [FILTER_STOP] = "stop ",
        [FILTER_TRACE_STOP] = "tracestop ",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strncmp(*text, words[i], strlen(words[i])) == 0) {
            *kind = (enum filter_kind)i;
            *text += strlen(words[i]);
            return true;
        }
    }
    return false;
}

static bool read_number(char **text, u64 *number)
{
    char *start = *text, *end;
    *number = strtoull(start, &end, 0);
    *text = skip_spaces(end);
    return end != start;
}

/* "KIND START[/SIZE][@PATH]": perf has already turned symbols into numbers. */
static bool read_filter(char **text, struct address_filter *filter, struct arena *arena)
{
    if (!read_filter_kind(text, &filter->kind) || !read_number(text, &filter->start))
        return false;
    if (**text == '/') {
        ++*text;
        if (!read_number(text, &filter->size))
            return false;
    }
    if (**text == '@') {
        char *path = skip_spaces(*text + 1);
        *text = path + strcspn(path, ", ");
        filter->path = arena_strndup(arena, path, (size_t)(*text - path));
    }
    /* To the kernel, and so in the recording, "tracestop" is a "stop" with a size. */
    if (filter->kind == FILTER_STOP && filter->size)
        filter->kind = FILTER_TRACE_STOP;
    return true;
}

static bool read_filters(struct trace_settings *settings, struct cursor *body, struct arena *arena)
{
    u64 length = cursor_u64(body);
    if (!length)
        return true;
    const u8 *bytes = cursor_bytes(body, length);
    if (!bytes)
        return false;
    char *text = arena_strndup(arena, (const char *)bytes, length);
    settings->filter_text = text;
    while (*(text += strspn(text, ", "))) {
        struct address_filter filter = {0};
        if (!read_filter(&text, &filter, arena))
            return false;
        VEC_PUSH(&settings->filters, filter);
    }
    return true;
}

static void read_fixed_bits(struct trace_settings *settings, u64 config)
{
    settings->has_branches = !(config >> CONFIG_PASS_THROUGH & 1) || config >> CONFIG_BRANCHES & 1;
    settings->has_power_events = config >> CONFIG_POWER_EVENTS & 1;
    settings->has_fup_on_ptwrite = config >> CONFIG_FUP_ON_PTWRITE & 1;
    settings->has_ptwrite = config >> CONFIG_PTWRITE & 1;
    settings->cyc_threshold = config >> CONFIG_CYC_THRESHOLD & 15;
    settings->psb_period = config >> CONFIG_PSB_PERIOD & 15;
    settings->has_event_trace = config >> CONFIG_EVENT_TRACE & 1;
    settings->no_tnt = config >> CONFIG_NO_TNT & 1;
}

/* The words of AUXTRACE_INFO are either values, or masks that pick a setting out of the config. */
static bool read_pt(struct trace_settings *settings, struct cursor *body, struct arena *arena)
{
    u64 config = settings->event ? settings->event->config : 0;
    read_fixed_bits(settings, config);
    settings->has_tsc = config & cursor_u64(body);
    settings->no_return_compression = config & cursor_u64(body);
    settings->switches = (enum switch_source)min_u64(cursor_u64(body), SWITCHES_CPU_WIDE);
    settings->is_snapshot = cursor_u64(body);
    settings->is_per_cpu = cursor_u64(body);
    if (body->failed)
        return false;

    /* Older records end at some point from here on, and the cursor's zeros are right for what they lack. */
    settings->has_mtc = config & cursor_u64(body);
    u64 period_mask = cursor_u64(body);
    settings->mtc_period = period_mask ? (config & period_mask) >> __builtin_ctzll(period_mask) & 15 : 0;
    u32 numerator = (u32)cursor_u64(body), denominator = (u32)cursor_u64(body);
    if (numerator && denominator) {
        settings->tsc_ctc_numerator = numerator;
        settings->tsc_ctc_denominator = denominator;
    }
    settings->has_cyc = config & cursor_u64(body);
    settings->max_non_turbo_ratio = (u32)cursor_u64(body);
    return read_filters(settings, body, arena);
}

/* What the record is read from and into, past its type. */
struct info_reader {
    struct trace_settings *settings;
    struct tsc_clock *clock;
    struct cursor body;
    const struct event_table *events;
    struct arena *arena;
};

/* PT's and BTS's records begin alike: with the number of the trace event's PMU, and the clock. */
static void read_intel_start(struct info_reader *reader)
{
    struct trace_settings *settings = reader->settings;
    u64 pmu = cursor_u64(&reader->body);
    for (size_t i = 0; i < reader->events->events.count; i++) {
        const struct event *event = reader->events->events.items[i];
        if (!settings->event && event->type == pmu)
            settings->event = event;
        settings->is_sampled |= event->sample_type & SAMPLE_AUX && event->aux_sample_size;
        settings->has_pauses |= event->aux_action != 0;
    }
    struct tsc_clock read = read_conversion(&reader->body);
    if (cursor_u64(&reader->body) && !reader->clock->is_known)
        *reader->clock = read;
}

static bool read_pt_info(struct info_reader *reader)
{
    read_intel_start(reader);
    return read_pt(reader->settings, &reader->body, reader->arena) && reader->settings->event;
}

static bool read_bts_info(struct info_reader *reader)
{
    read_intel_start(reader);
    reader->settings->is_snapshot = cursor_u64(&reader->body);
    return !reader->body.failed;
}

/* By perf's number for the kind of trace. */
static const struct {
    enum trace_kind kind;
    const char *name, *pmu_name;
    bool (*read)(struct info_reader *reader);
} kinds[] = {
    {TRACE_OTHER, "an unknown kind of trace", NULL, NULL},
    {TRACE_PT, "Intel PT", "intel_pt", read_pt_info},
    {TRACE_BTS, "Intel BTS", "intel_bts", read_bts_info},
    {TRACE_OTHER, "Arm CoreSight", NULL, NULL},
    {TRACE_OTHER, "Arm SPE", NULL, NULL},
    {TRACE_OTHER, "s390 CPU sampling", NULL, NULL},
    {TRACE_OTHER, "HiSilicon PTT", NULL, NULL},
    {TRACE_OTHER, "PowerPC dispatch trace", NULL, NULL},
};

bool settings_read(struct trace_settings *settings, struct tsc_clock *clock, const struct record *record,
                   const struct event_table *events, struct arena *arena)
{
    struct info_reader reader = {settings, clock, record_body(record), events, arena};
    u32 type = (u32)cursor_u64(&reader.body);
    if (reader.body.failed || settings->kind != TRACE_NONE)
        return false;
    size_t row = type < COUNT_OF(kinds) ? type : 0;
    settings->kind = kinds[row].kind;
    settings->kind_name = kinds[row].name;
    settings->pmu_name = kinds[row].pmu_name;
    return !kinds[row].read || kinds[row].read(&reader);
}
