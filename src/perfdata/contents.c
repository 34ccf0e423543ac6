#include "perfdata/contents.h"

#include "base/keyed.h"
#include "perfdata/event_names.h"
#include "perfdata/facts_reader.h"
#include "perfdata/loss_records.h"
#include "perfdata/settings_reader.h"
#include "perfdata/sideband_parser.h"

#include <inttypes.h>

/* Damaged records past this many share one problem, or a file of garbage would give millions. */
enum { MOST_LISTED_BAD_RECORDS = 100 };

/* The state of the pass over the records. */
struct scan {
    struct contents *contents;
    struct container *container;
    u64 ordinal, latest_ns;            /* the number of the current record, and the latest time so far */
    u64 unmatched_losses, bad_records; /* for the first, see loss_records_add_lost() */
    size_t shared_problem;             /* the index of the problem that further damaged records share */
};

/* In a timed recording, a record whose event has no time gets the latest time so far. */
static u64 moment_of(struct scan *scan, const struct record_origin *origin)
{
    if (!scan->contents->is_timed)
        return scan->ordinal;
    scan->latest_ns = max_u64(scan->latest_ns, origin->time_ns);
    return origin->time_ns ? origin->time_ns : scan->latest_ns;
}

static bool take_sample(struct scan *scan, const struct record *record)
{
    struct contents *contents = scan->contents;
    struct sample sample;
    if (!sample_parse(&contents->events, record, &sample))
        return false;
    sample.moment = moment_of(scan, &sample.origin);
    sample_index_add(&contents->samples, &contents->events, record, &sample,
                     contents->is_timed ? sample.moment : sample.origin.time_ns);
    if (sample.aux_size)
        aux_table_add_sample(&contents->aux, record, &sample);
    return true;
}

/* For a kernel's record other than a sample. */
static bool take_with_origin(struct scan *scan, const struct record *record)
{
    struct contents *contents = scan->contents;
    struct split_record split;
    if (!event_table_split(&contents->events, record, &split))
        return false;
    u64 moment = split.is_made_up ? 0 : moment_of(scan, &split.origin);
    if (record->type == RECORD_AUX)
        return aux_table_add_aux(&contents->aux, &split, moment);
    if (record->type == RECORD_AUX_OUTPUT_HW_ID)
        return aux_table_add_counter(&contents->aux, &split, moment);
    if (record->type == RECORD_CALLCHAIN_DEFERRED)
        return deferred_chains_add(&contents->deferred_chains, split.body);
    if (!is_sideband(record->type))
        return loss_records_add_lost(scan->container->problems, record, &split, &scan->unmatched_losses);

    struct sideband sideband;
    if (!sideband_parse(record, &split, &sideband))
        return false;
    if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2)
        loss_records_check_mapping(scan->container->problems, record, &sideband.mmap);
    VEC_PUSH(&contents->sideband, (struct sideband_entry){moment, record->bytes});
    return true;
}

/* False if the record is damaged. */
static bool take(struct scan *scan, const struct record *record)
{
    struct contents *contents = scan->contents;
    switch (record->type) {
    case RECORD_SAMPLE:
        return take_sample(scan, record);
    case RECORD_AUX:
    case RECORD_AUX_OUTPUT_HW_ID:
    case RECORD_CALLCHAIN_DEFERRED:
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        return take_with_origin(scan, record);
    case RECORD_AUXTRACE:
        return aux_table_add_auxtrace(&contents->aux, record);
    case RECORD_AUXTRACE_INFO:
        return settings_read(&contents->settings, &contents->clock, record, &contents->events,
                             &contents->arena);
    case RECORD_AUXTRACE_ERROR:
        return loss_records_add_decoder_error(scan->container->problems, record);
    case RECORD_TIME_CONV:
        return clock_read(&contents->clock, record);
    case RECORD_ID_INDEX:
    case RECORD_EVENT_UPDATE:
        return event_table_add_record(&contents->events, record);
    case RECORD_FEATURE:
        return container_add_feature(scan->container, record);
    case RECORD_BUILD_ID:
        return facts_read_build_id(&contents->facts, record, &contents->arena);
    case RECORD_TRACING_DATA:
        return tracing_data_add(&contents->tracing, cursor_over(record->payload, record->payload_size));
    default:
        return !is_sideband(record->type) || take_with_origin(scan, record);
    }
}

static void report_bad_record(struct scan *scan, const struct record *record)
{
    problem_list *problems = scan->container->problems;
    if (++scan->bad_records <= MOST_LISTED_BAD_RECORDS) {
        problem_add(problems, PROBLEM_BAD_RECORD,
                    "%s: the %s record at offset %#" PRIx64 " is damaged or names an unknown event",
                    record->source, record_type_name(record->type), record->offset);
    } else if (scan->bad_records == MOST_LISTED_BAD_RECORDS + 1) {
        scan->shared_problem = problems->count;
        problem_add(problems, PROBLEM_BAD_RECORD, "%s: more damaged records, from offset %#" PRIx64 " on",
                    record->source, record->offset);
    } else {
        problems->items[scan->shared_problem].count++;
    }
}

static void visit_attr(void *context, const struct record *record)
{
    struct scan *scan = context;
    if (record->type == RECORD_ATTR && !event_table_add_record(&scan->contents->events, record))
        report_bad_record(scan, record);
}

/*
 * Events are read before any other record, even in pipe mode. A record's layout depends on the events, and it
 * must parse the same way now and whenever it is asked for.
 */
static void read_events(struct scan *scan)
{
    struct event_table *events = &scan->contents->events;
    VEC_EACH (stored, &scan->container->attrs)
        event_table_add(events, stored->attr, stored->ids);
    if (scan->container->layout.is_pipe_mode)
        container_walk(scan->container, visit_attr, scan);
    scan->contents->is_timed = event_table_is_timed(events);
}

static void visit(void *context, const struct record *record)
{
    struct scan *scan = context;
    scan->ordinal++;
    if (!take(scan, record))
        report_bad_record(scan, record);
}

static void report_bad_feature(struct container *container, const char *name, enum feature feature)
{
    problem_add(container->problems, PROBLEM_BAD_RECORD, "%s: feature section %d is damaged", name, feature);
}

static void read_features(struct contents *contents, struct container *container, const char *name)
{
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (!facts_read_feature(&contents->facts, feature, container->features[feature], &contents->arena))
            report_bad_feature(container, name, feature);

    struct cursor formats = container->features[FEATURE_TRACING_DATA];
    if (formats.size && !tracing_data_add(&contents->tracing, formats))
        report_bad_feature(container, name, FEATURE_TRACING_DATA);
    tracing_data_finish(&contents->tracing);
    if (!event_names_settle(&contents->events, container, &contents->tracing, &contents->settings))
        report_bad_feature(container, name, FEATURE_EVENT_DESCRIPTIONS);
}

void contents_read(struct contents *contents, struct container *container, const char *name)
{
    struct scan scan = {.contents = contents, .container = container};
    contents->settings.kind_name = "no trace";
    read_events(&scan);
    container_walk(container, visit, &scan);
    read_features(contents, container, name);
    KEYED_SORT(&contents->sideband);
    sample_index_finish(&contents->samples, &contents->events);
    deferred_chains_finish(&contents->deferred_chains);
    aux_table_finish(&contents->aux,
                     &(struct aux_context){.name = name,
                                           .events = &contents->events,
                                           .settings = &contents->settings,
                                           .clock = &contents->clock,
                                           .is_timed = contents->is_timed,
                                           .is_file_truncated = container->layout.is_truncated,
                                           .problems = container->problems});
    container->layout.record_count = scan.ordinal;
    container->layout.trace_bytes = contents->aux.stored_bytes;
}

void contents_free(struct contents *contents)
{
    event_table_free(&contents->events);
    tracing_data_free(&contents->tracing);
    VEC_FREE(&contents->facts.build_ids);
    VEC_FREE(&contents->settings.filters);
    VEC_FREE(&contents->sideband);
    VEC_FREE(&contents->samples);
    VEC_FREE(&contents->deferred_chains);
    aux_table_free(&contents->aux);
    arena_free(&contents->arena);
}
