/*
 * Writes what was recorded, where, and what was taken from it. Nothing depends on how fast pt2db ran, and
 * only a date that is taken from the TSC on when (perfdata/dating.c).
 */
#include "db/stages.h"

#include "base/version.h"
#include "perfdata/clock.h"
#include "perfdata/dating.h"
#include "perfdata/event.h"
#include "perfdata/facts.h"
#include "perfdata/recording.h"

static void add(struct row_table *table, const char *key, struct btree_value value)
{
    row_table_add(table, table->count + 1, ROW(meta, .key = key, .value = value));
}

static void add_text(struct row_table *table, const char *key, const char *text)
{
    if (text)
        add(table, key, btree_text(text));
}

static void add_number(struct row_table *table, const char *key, u64 number)
{
    add(table, key, btree_integer((i64)number));
}

static const char *clock_name(const struct recording *recording)
{
    static const char *const names[] = {
        [0] = "realtime", [1] = "monotonic", [4] = "monotonic_raw", [7] = "boottime", [11] = "tai"};
    const struct event *event = recording_event_count(recording) ? recording_event(recording, 0) : NULL;
    if (!event || !event->use_clockid)
        return "perf";
    return (size_t)event->clockid < COUNT_OF(names) && names[event->clockid] ? names[event->clockid]
                                                                             : "other";
}

static void add_recording(struct row_table *table, const struct recording *recording)
{
    const struct recording_facts *facts = recording_facts(recording);
    const struct tsc_clock *clock = recording_clock(recording);
    add_text(table, "input", recording_name(recording));
    add_text(table, "command_line", facts->command_line);
    add_text(table, "perf_version", facts->perf_version);
    add_text(table, "hostname", facts->hostname);
    add_text(table, "os_release", facts->os_release);
    add_text(table, "arch", facts->arch);
    add_text(table, "cpu", facts->cpu_description);
    add_text(table, "cpuid", facts->cpuid);
    if (facts->cpus_online)
        add_number(table, "cpus_online", facts->cpus_online);
    add_text(table, "clock", clock_name(recording));
    const struct dating *dating = recording_dating(recording);
    if (dating->offset.is_known) {
        add_number(table, "wall_clock_offset_ns", (u64)dating->offset.ns);
        add_number(table, "wall_clock_error_ns", dating->offset.error_ns);
        add_text(table, "wall_clock_source", dating->source);
    }
    if (clock->is_known)
        add_number(table, "tsc_hz", ns_to_tsc(clock, clock->zero + NS_PER_SECOND));
}

static const char *stored_branches(const struct setup *setup)
{
    u32 asked = setup->events & (ITRACE_BRANCHES | ITRACE_CALLS | ITRACE_RETURNS);
    if (!asked || (!setup->follows_calls && setup->depth != DEPTH_ADDRESSES))
        return "none";
    return asked == ITRACE_BRANCHES && setup->follows_calls && !setup->selection->itrace.skip ? "all"
                                                                                              : "some";
}

static void add_names(struct row_table *table, const char *key, const name_list *list)
{
    char *names = NULL;
    VEC_EACH (name, list) {
        char *before = names;
        names = before ? mem_printf("%s,%s", before, *name) : mem_strdup(*name);
        free(before);
    }
    add_text(table, key, names ? names : "");
    free(names);
}

static void add_survey(struct row_table *table, const struct conversion *conversion)
{
    const struct survey_options *survey = &conversion->selection->survey;
    add_number(table, "survey_threshold", survey->threshold);
    add_names(table, "survey_functions", &survey->functions);
    add_text(table, "input_path", conversion->input_path);
    add_number(table, "input_digest", recording_digest(conversion->recording));
    for (size_t i = 0; conversion->options && i < conversion->options->count; i++) {
        char *key = mem_printf("option_%zu", i + 1);
        add_text(table, key, conversion->options->items[i]);
        free(key);
    }
}

static void add_conversion(struct row_table *table, const struct writer *writer)
{
    const struct setup *setup = writer->setup;
    const struct selection *selection = setup->selection;
    const struct conversion_result *result = writer->result;
    struct stitch_progress progress = stitcher_progress(writer->stitcher);
    add_text(table, "trace", setup->trace->kind == TRACE_NONE ? "none" : setup->trace->kind_name);
    add_text(table, "trace_event", setup->trace->event ? setup->trace->event->name : NULL);
    add_number(table, "trace_bytes", result->trace_bytes);
    add_number(table, "has_time", setup->shows_time && progress.last_ns);
    add_number(table, "has_cycles", setup->trace->has_cyc);
    add_text(table, "stored_branches", stored_branches(setup));
    add_number(table, "is_filtered",
               setup->windows.count || selection->shard_count || selection->cpus.count ||
                   selection->pids.count || selection->tids.count || selection->comms.count);
    if (selection->shard_count) {
        add_number(table, "shard", selection->shard);
        add_number(table, "shard_count", selection->shard_count);
    }
    if (selection->follows_inlines)
        add_names(table, "inlines", &selection->inline_names);
    if (setup->is_survey)
        add_survey(table, writer->conversion);
    if (result->zoomed_call_id)
        add_number(table, "zoomed_call_id", result->zoomed_call_id);
    if (result->zoomed_until_id)
        add_number(table, "zoomed_until_id", result->zoomed_until_id);
    add_number(table, "first_time", progress.first_ns);
    add_number(table, "last_time", progress.last_ns);
    add_number(table, "sample_count", result->samples);
    add_number(table, "branch_count", result->branches);
    add_number(table, "call_count", result->calls);
}

static void write_tsc_offsets(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(tsc_offsets));
    VEC_EACH (guest, &writer->setup->guest_offsets)
        row_table_add(&table, table.count + 1,
                      ROW(tsc_offsets, .vmcs = guest->vmcs, .tsc_offset = guest->offset));
    row_table_close(&table);
}

void write_meta(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(meta));
    add_text(&table, "pt2db_version", PT2DB_VERSION);
    add_recording(&table, writer->conversion->recording);
    add_conversion(&table, writer);
    row_table_close(&table);
    write_tsc_offsets(writer);
}
