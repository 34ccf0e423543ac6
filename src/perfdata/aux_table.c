#include "perfdata/aux_table.h"

#include "base/keyed.h"
#include "base/sorted.h"
#include "perfdata/aux_records.h"
#include "perfdata/losses.h"

#include <inttypes.h>

/* A record names its ring through ID_INDEX; old recordings have only its CPU or thread to go by. */
enum ring_naming { BY_IDX, BY_CPU, BY_TID };

struct ring_name {
    u64 key;
    u64 idx;
};

typedef VEC(struct ring_name) ring_names;
typedef VEC(struct aux_note) note_list;

static u64 pair_key(u32 high, u32 low)
{
    return (u64)high << 32 | low;
}

static struct aux_extent whole_extent(const struct record *record, const u8 *bytes, u64 size)
{
    return (struct aux_extent){.bytes = bytes,
                               .size = size,
                               .file_offset = record->offset + (u64)(bytes - record->bytes),
                               .join = AUX_SNAPSHOT,
                               .latest = MOMENT_NEVER,
                               .pid = -1,
                               .tid = -1};
}

bool aux_table_add_auxtrace(struct aux_table *table, const struct record *record)
{
    struct auxtrace_record auxtrace;
    if (!auxtrace_record_parse(record, &auxtrace))
        return false;
    struct aux_buffer buffer = {.key = auxtrace.idx,
                                .extent = whole_extent(record, record->payload, record->payload_size),
                                .idx = auxtrace.idx,
                                .cpu = auxtrace.cpu,
                                .tid = auxtrace.cpu == -1 ? auxtrace.tid : -1,
                                .is_cut = record->payload_size < auxtrace.size};
    buffer.extent.aux_offset = auxtrace.aux_offset;
    buffer.extent.reference_tsc = auxtrace.reference_tsc;
    table->stored_bytes += record->payload_size;
    if (record->payload_size)
        VEC_PUSH(&table->buffers, buffer);
    return true;
}

bool aux_table_add_aux(struct aux_table *table, const struct record_parts *parts, u64 moment)
{
    struct aux_record aux;
    if (!aux_record_parse(parts->body, &aux))
        return false;
    bool is_loss = aux.flags & (AUX_FLAG_TRUNCATED | AUX_FLAG_PARTIAL);
    if (is_loss || !(aux.flags & AUX_FLAG_OVERWRITE))
        VEC_PUSH(&table->aux_records,
                 (struct ring_record){parts->origin, moment, aux.aux_offset + aux.size, is_loss});
    return true;
}

bool aux_table_add_counter(struct aux_table *table, const struct record_parts *parts, u64 moment)
{
    struct cursor body = parts->body;
    u64 counter = cursor_u64(&body);
    if (body.failed || counter > UINT32_MAX)
        return false;
    VEC_PUSH(&table->counter_records, (struct ring_record){parts->origin, moment, counter, false});
    return true;
}

void aux_table_add_sample(struct aux_table *table, const struct record *record, const struct sample *sample)
{
    const struct record_origin *origin = &sample->origin;
    struct aux_buffer buffer = {.key = origin->time_ns,
                                .extent = whole_extent(record, sample->aux, sample->aux_size),
                                .cpu = origin->cpu,
                                .tid = origin->tid};
    buffer.extent.latest = sample->moment;
    buffer.extent.pid = origin->pid;
    buffer.extent.tid = origin->tid;
    buffer.extent.time_ns = origin->time_ns;
    table->stored_bytes += sample->aux_size;
    VEC_PUSH(&table->sampled, buffer);
}

/* How many buffers, from this one on, have its key. */
static size_t run_length(const struct aux_buffer *first, const struct aux_buffer *end)
{
    const struct aux_buffer *buffer = first;
    while (buffer < end && buffer->key == first->key)
        buffer++;
    return (size_t)(buffer - first);
}

static ring_names name_rings(const struct aux_table *table)
{
    ring_names names = {0};
    for (size_t i = 0; i < table->buffers.count; i++) {
        const struct aux_buffer *buffer = &table->buffers.items[i];
        if (i && buffer[-1].idx == buffer->idx)
            continue;
        u64 key = buffer->cpu == -1 ? pair_key(BY_TID, (u32)buffer->tid) : pair_key(BY_CPU, (u32)buffer->cpu);
        VEC_PUSH(&names, (struct ring_name){pair_key(BY_IDX, buffer->idx), buffer->idx});
        VEC_PUSH(&names, (struct ring_name){key, buffer->idx});
    }
    KEYED_SORT(&names);
    return names;
}

static const struct ring_name *find_name(const ring_names *names, enum ring_naming naming, i32 value)
{
    return KEYED_FIND(names, pair_key(naming, (u32)value));
}

/* NULL if the recording has no data from that ring. */
static const struct ring_name *ring_of(const struct record_origin *origin, const ring_names *names,
                                       const struct event_table *events)
{
    const struct event_id *id = event_table_find(events, origin->id);
    if (id && id->idx >= 0)
        return find_name(names, BY_IDX, id->idx);
    const struct ring_name *name = find_name(names, BY_CPU, origin->cpu);
    return name ? name : find_name(names, BY_TID, origin->tid);
}

/* By idx. A loss that no stream can carry becomes a problem. */
static note_list sort_notes(const struct aux_table *table, const ring_names *names,
                            const struct aux_context *context)
{
    note_list notes = {0};
    VEC_EACH (record, &table->aux_records) {
        const struct ring_name *ring = ring_of(&record->origin, names, context->events);
        if (ring && !context->settings->is_snapshot)
            VEC_PUSH(&notes, (struct aux_note){ring->idx, record->value, record->moment, record->is_loss});
        else if (record->is_loss)
            problem_place(problem_add(context->problems, PROBLEM_LOST_DATA,
                                      "%s: the kernel lost trace data at AUX offset %#" PRIx64, context->name,
                                      record->value),
                          &record->origin);
    }
    KEYED_SORT(&notes);
    return notes;
}

static void sort_counters(struct aux_table *table, const ring_names *names, const struct event_table *events)
{
    VEC_EACH (record, &table->counter_records) {
        const struct ring_name *ring = ring_of(&record->origin, names, events);
        if (ring)
            VEC_PUSH(&table->pebs_counters,
                     (struct pebs_counter){pair_key((u32)ring->idx, (u32)record->value), record->moment,
                                           record->origin.event});
    }
    KEYED_SORT(&table->pebs_counters);
}

/* Makes a stream of the extents from `first_extent` on. Its pointer to them is set when they stop moving. */
static void add_stream(struct aux_table *table, const struct aux_buffer *buffer, size_t first_extent,
                       bool is_sampled)
{
    struct aux_stream stream = {.idx = buffer->idx,
                                .cpu = buffer->cpu,
                                .tid = buffer->tid,
                                .is_sampled = is_sampled,
                                .extent_count = table->extents.count - first_extent};
    for (size_t i = first_extent; i < table->extents.count; i++)
        stream.size += table->extents.items[i].size;
    VEC_PUSH(&table->streams, stream);
}

static void add_whole_buffers(struct aux_table *table, const struct aux_buffer *buffers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&table->extents, buffers[i].extent);
}

static void take_notes(struct aux_ring *ring, note_list *notes, size_t *next)
{
    size_t first = *next;
    for (; *next < notes->count && notes->items[*next].key == ring->buffers->idx; ++*next)
        notes->items[*next].key = notes->items[*next].end;
    if (*next == first)
        return;
    ring->note_count = *next - first;
    ring->notes = &notes->items[first];
    keyed_sort(&notes->items[first], ring->note_count, sizeof *ring->notes);
}

static void add_ring_streams(struct aux_table *table, const struct aux_context *context)
{
    KEYED_SORT(&table->buffers);
    ring_names names = name_rings(table);
    note_list notes = sort_notes(table, &names, context);
    sort_counters(table, &names, context->events);

    for (size_t at = 0, next_note = 0; at < table->buffers.count;) {
        struct aux_ring ring = {.buffers = &table->buffers.items[at],
                                .is_timed = context->is_timed && context->settings->has_tsc,
                                .is_file_cut = context->is_file_cut};
        ring.buffer_count = run_length(ring.buffers, table->buffers.items + table->buffers.count);
        take_notes(&ring, &notes, &next_note);
        size_t first_extent = table->extents.count;
        if (context->settings->is_snapshot)
            add_whole_buffers(table, ring.buffers, ring.buffer_count);
        else
            aux_cut(&ring, &table->extents);
        add_stream(table, ring.buffers, first_extent, false);
        at += ring.buffer_count;
    }
    VEC_FREE(&notes);
    VEC_FREE(&names);
}

static void add_sampled_streams(struct aux_table *table, const struct aux_context *context)
{
    KEYED_SORT(&table->sampled);
    for (size_t i = 0; i < table->sampled.count; i++) {
        struct aux_buffer *buffer = &table->sampled.items[i];
        bool follows_cpu = context->settings->is_per_cpu && buffer->cpu != -1;
        *(follows_cpu ? &buffer->tid : &buffer->cpu) = -1;
        buffer->idx = (u32)(follows_cpu ? buffer->cpu : buffer->tid);
        buffer->key = pair_key(follows_cpu ? BY_CPU : BY_TID, buffer->idx);
        if (buffer->extent.time_ns)
            buffer->extent.reference_tsc = ns_to_tsc(context->clock, buffer->extent.time_ns);
    }
    KEYED_SORT(&table->sampled);

    for (size_t at = 0, count; at < table->sampled.count; at += count) {
        const struct aux_buffer *first = &table->sampled.items[at];
        size_t first_extent = table->extents.count;
        count = run_length(first, table->sampled.items + table->sampled.count);
        add_whole_buffers(table, first, count);
        add_stream(table, first, first_extent, true);
    }
}

static void free_collected(struct aux_table *table)
{
    VEC_FREE(&table->buffers);
    VEC_FREE(&table->sampled);
    VEC_FREE(&table->aux_records);
    VEC_FREE(&table->counter_records);
}

void aux_table_finish(struct aux_table *table, const struct aux_context *context)
{
    const struct trace_settings *settings = context->settings;
    if (settings->kind == TRACE_PT || settings->kind == TRACE_BTS) {
        add_ring_streams(table, context);
        add_sampled_streams(table, context);
    } else if (settings->kind == TRACE_OTHER) {
        problem_add(context->problems, PROBLEM_UNSUPPORTED,
                    "%s: its %" PRIu64 " bytes of trace are %s; only Intel PT and BTS are decoded",
                    context->name, table->stored_bytes, settings->kind_name);
    } else if (table->stored_bytes) {
        problem_add(context->problems, PROBLEM_UNSUPPORTED,
                    "%s: no AUXTRACE_INFO record says what its %" PRIu64 " bytes of trace are", context->name,
                    table->stored_bytes);
    }
    const struct aux_extent *extents = table->extents.items;
    VEC_EACH (stream, &table->streams) {
        stream->extents = extents;
        extents += stream->extent_count;
    }
    free_collected(table);
}

void aux_table_free(struct aux_table *table)
{
    free_collected(table);
    VEC_FREE(&table->streams);
    VEC_FREE(&table->extents);
    VEC_FREE(&table->pebs_counters);
}

const struct event *aux_table_pebs_event(const struct aux_table *table, u32 idx, u32 counter, u64 moment)
{
    u64 key = pair_key(idx, counter);
    const struct pebs_counter *last = KEYED_FIND(&table->pebs_counters, key),
                              *first = table->pebs_counters.items;
    if (!last)
        return NULL;
    first += key ? COUNT_UP_TO(first, table->pebs_counters.count, key, key - 1) : 0;
    /* Trace time is a lower bound, so the first record also holds for the time before it. */
    return first[COUNT_UP_TO(first + 1, (size_t)(last - first), moment, moment)].event;
}
