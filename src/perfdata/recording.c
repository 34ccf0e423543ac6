/* Opens a recording, and implements the recording_*() functions of all the headers that recording.h lists. */
#include "perfdata/recording.h"

#include "perfdata/contents.h"
#include "perfdata/dating.h"
#include "perfdata/digest.h"
#include "perfdata/sideband_parser.h"

/*
 * Reading a record makes the kernel map the pages around it too, so a pass over a few side-band records or
 * samples would leave the whole file resident. Hence every RELEASE_CHECK_ENTRIES entries, such a pass
 * releases the file if it has come to another window of 2^RELEASE_WINDOW_BITS bytes.
 *
 * A recording of up to LARGEST_RESIDENT_BYTES is not "large": releasing would save little and cost faults.
 */
enum { RELEASE_CHECK_ENTRIES = 256, RELEASE_WINDOW_BITS = 23, LARGEST_RESIDENT_BYTES = 16 << 20 };

struct recording {
    char *name;
    struct input input;
    struct container container;
    struct contents contents;
    struct time_window span;
    struct dating dating;
    problem_list problems;
};

static struct recording *create(const char *scratch_dir, struct error *error)
{
    if (!scratch_dir)
        scratch_dir = getenv("TMPDIR");
    struct recording *recording = mem_zalloc(1, sizeof *recording);
    recording->container =
        (struct container){.scratch_dir = scratch_dir && *scratch_dir ? scratch_dir : "/tmp",
                           .problems = &recording->problems,
                           .error = error};
    return recording;
}

static void widen(struct time_window *span, u64 time_ns)
{
    if (!time_ns)
        return;
    span->from = span->from ? min_u64(span->from, time_ns) : time_ns;
    span->to = max_u64(span->to, time_ns);
}

static struct time_window span_of(const struct contents *contents)
{
    struct time_window span = {0};
    for (size_t i = 0; i < contents->sideband.count && contents->is_timed; i++)
        widen(&span, contents->sideband.items[i].moment);
    for (size_t i = 0; i < contents->samples.count && contents->is_timed; i++)
        widen(&span, contents->samples.items[i].moment);
    VEC_EACH (stream, &contents->aux.streams)
        for (size_t i = 0; i < stream->extent_count && contents->clock.is_known; i++)
            if (stream->extents[i].reference_tsc)
                widen(&span, tsc_to_ns(&contents->clock, stream->extents[i].reference_tsc));
    return span;
}

static struct recording *finish(struct recording *recording, bool has_files, struct error *error)
{
    if (has_files) {
        container_check_files(&recording->container, recording->name);
        contents_read(&recording->contents, &recording->container, recording->name);
        recording->span = span_of(&recording->contents);
        recording->dating = dating_find(
            recording->input.times,
            &(struct dated_recording){.facts = &recording->contents.facts,
                                      .clock = &recording->contents.clock,
                                      .span = recording->span,
                                      .has_other_clock = recording_event_count(recording) &&
                                                         recording_event(recording, 0)->use_clockid,
                                      .file_bytes = recording->container.layout.file_bytes});
        /* A file that ends before its first event is reported as truncated, and not refused. */
        if (recording->contents.events.events.count || recording->container.layout.is_truncated)
            return recording;
        error_set(error, "%s: holds no events; perf record may have failed to start", recording->name);
    }
    recording_close(recording);
    return NULL;
}

struct recording *recording_open(const char *path, const char *scratch_dir, struct error *error)
{
    struct recording *recording = create(scratch_dir, error);
    struct input *input = &recording->input;
    bool has_files = input_open(input, path, recording->container.scratch_dir, error);
    recording->name = mem_strdup(has_files && !input->is_directory ? input->files.items[0].name : path);
    recording->container.layout.is_directory = input->is_directory;
    VEC_EACH (file, &input->files)
        has_files = has_files && container_add_file(&recording->container, file->name, file->mapping.bytes,
                                                    file->mapping.size);
    return finish(recording, has_files, error);
}

struct recording *recording_open_memory(const void *bytes, size_t size, const char *name,
                                        const char *scratch_dir, struct error *error)
{
    struct recording *recording = create(scratch_dir, error);
    recording->name = mem_strdup(name);
    return finish(recording, container_add_file(&recording->container, recording->name, bytes, size), error);
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    contents_free(&recording->contents);
    container_close(&recording->container);
    input_close(&recording->input);
    problem_list_free(&recording->problems);
    free(recording->name);
    free(recording);
}

const char *recording_name(const struct recording *recording)
{
    return recording->name;
}

bool recording_is_timed(const struct recording *recording)
{
    return recording->contents.is_timed;
}

const problem_list *recording_problems(const struct recording *recording)
{
    return &recording->problems;
}

u64 recording_digest(const struct recording *recording)
{
    size_t count;
    const struct aux_stream *streams = recording_aux_streams(recording, &count);
    return digest_around_trace(&recording->input, streams, count);
}

const char *recording_kcore_dir(const struct recording *recording, i32 guest_pid)
{
    for (size_t i = 0; i < recording->input.kcore_dirs.count; i++)
        if (recording->input.kcore_dirs.items[i].guest_pid == guest_pid)
            return recording->input.kcore_dirs.items[i].path;
    return NULL;
}

const struct recording_layout *recording_layout(const struct recording *recording)
{
    return &recording->container.layout;
}

bool recording_is_large(const struct recording *recording)
{
    const struct recording_layout *layout = recording_layout(recording);
    return layout->file_bytes + layout->unpacked_bytes > LARGEST_RESIDENT_BYTES;
}

void recording_release(const struct recording *recording)
{
    for (size_t i = 0; i < recording->container.sections.count; i++)
        section_release(&recording->container.sections.items[i]);
}

void recording_each_record(const struct recording *recording, record_visitor *visit, void *context)
{
    container_walk(&recording->container, visit, context);
}

const struct event_table *recording_event_table(const struct recording *recording)
{
    return &recording->contents.events;
}

size_t recording_event_count(const struct recording *recording)
{
    return recording->contents.events.events.count;
}

const struct event *recording_event(const struct recording *recording, size_t index)
{
    return recording->contents.events.events.items[index];
}

const struct event *recording_pebs_event(const struct recording *recording, u32 idx, u32 counter, u64 moment)
{
    const struct contents *contents = &recording->contents;
    if (contents->aux.pebs_counters.count)
        return aux_table_pebs_event(&contents->aux, idx, counter, moment);
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (recording_event(recording, i)->aux_output)
            return recording_event(recording, i);
    return NULL;
}

const struct recording_facts *recording_facts(const struct recording *recording)
{
    return &recording->contents.facts;
}

const struct tsc_clock *recording_clock(const struct recording *recording)
{
    return &recording->contents.clock;
}

const struct dating *recording_dating(const struct recording *recording)
{
    return &recording->dating;
}

struct time_window recording_span(const struct recording *recording)
{
    return recording->span;
}

const struct trace_settings *recording_trace_settings(const struct recording *recording)
{
    return &recording->contents.settings;
}

const struct aux_stream *recording_aux_streams(const struct recording *recording, size_t *count)
{
    *count = recording->contents.aux.streams.count;
    return recording->contents.aux.streams.items;
}

static bool is_release_due(size_t index)
{
    return index && index % RELEASE_CHECK_ENTRIES == 0;
}

static void release_if_far(const struct recording *recording, const u8 *record, const u8 *earlier)
{
    if (((uintptr_t)record ^ (uintptr_t)earlier) >> RELEASE_WINDOW_BITS)
        recording_release(recording);
}

size_t recording_sideband_count(const struct recording *recording)
{
    return recording->contents.sideband.count;
}

void recording_sideband(const struct recording *recording, size_t index, struct sideband *sideband)
{
    const struct sideband_entry *entry = &recording->contents.sideband.items[index];
    if (is_release_due(index))
        release_if_far(recording, entry->record, entry[-RELEASE_CHECK_ENTRIES].record);
    struct record record = record_at(entry->record);
    struct split_record split;
    event_table_split(&recording->contents.events, &record, &split);
    sideband_parse(&record, &split, sideband);
    sideband->moment = entry->moment;
}

size_t recording_sample_count(const struct recording *recording)
{
    return recording->contents.samples.count;
}

void recording_sample(const struct recording *recording, size_t index, struct sample *sample)
{
    const struct sample_entry *entry = &recording->contents.samples.items[index];
    if (is_release_due(index))
        release_if_far(recording, entry->record, entry[-RELEASE_CHECK_ENTRIES].record);
    sample_entry_read(entry, &recording->contents.events, sample);
    deferred_chains_join(&recording->contents.deferred_chains, &sample->call_chain);
}

u64 recording_sample_moment(const struct recording *recording, size_t index)
{
    return recording->contents.samples.items[index].moment;
}

const struct event *recording_sample_event(const struct recording *recording, size_t index)
{
    return recording_event(recording, recording->contents.samples.items[index].event);
}
