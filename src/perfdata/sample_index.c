#include "perfdata/sample_index.h"

#include "base/keyed.h"

/* A counter's latest value. An inherited event counts for each thread apart, under one id. */
struct reading {
    struct reading_key {
        u64 id;
        i64 tid;
    } key;
    u64 value;
};

struct readings {
    struct hash_set set;
    struct arena arena;
};

void sample_index_add(sample_index *index, const struct event_table *events, const struct record *record,
                      const struct sample *sample, u64 time_ns)
{
    struct sample_entry entry = {
        time_ns, sample->moment, record->bytes, sample->period, sample->origin.event->index, 0};
    size_t counters = sample_counter_count(sample);
    if (!counters)
        VEC_PUSH(index, entry);
    for (size_t i = 0; i < counters; i++) {
        struct sample_counter counter = sample_counter(sample, i);
        const struct event_id *id = event_table_find(events, counter.id);
        if (!id)
            continue;
        entry.period = counter.value; /* the advance is known only once they are sorted */
        entry.event = id->event->index;
        entry.counter = (u32)i + 1;
        VEC_PUSH(index, entry);
    }
}

void sample_entry_read(const struct sample_entry *entry, const struct event_table *events,
                       struct sample *sample)
{
    struct record record = record_at(entry->record);
    sample_parse(events, &record, sample);
    if (entry->counter && entry->counter <= sample_counter_count(sample))
        sample->origin.id = sample_counter(sample, entry->counter - 1).id;
    sample->origin.event = events->events.items[entry->event];
    sample->period = entry->period;
    sample->moment = entry->moment;
}

/* How much the entry's counter has grown since its last reading. */
static u64 advance_of(const struct sample_entry *entry, const struct event_table *events,
                      struct readings *readings)
{
    struct sample sample;
    sample_entry_read(entry, events, &sample);
    struct reading fresh = {.key = {sample.origin.id, sample.origin.event->inherit ? sample.origin.tid : 0}};
    struct reading *reading =
        hash_intern(&readings->set, &readings->arena, &fresh, sizeof fresh, sizeof fresh.key, NULL);
    u64 before = reading->value;
    reading->value = entry->period;
    /* A value that falls is from a new counter, in a thread that was given an old tid. */
    return reading->value < before ? reading->value : reading->value - before;
}

void sample_index_finish(sample_index *index, struct event_table *events)
{
    KEYED_SORT(index);
    struct readings readings = {0};
    size_t kept = 0;
    VEC_EACH (entry, index) {
        if (entry->counter && !(entry->period = advance_of(entry, events, &readings)))
            continue;
        events->events.items[entry->event]->sample_count++;
        index->items[kept++] = *entry;
    }
    index->count = kept;
    hash_free(&readings.set);
    arena_free(&readings.arena);
}
