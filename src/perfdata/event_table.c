#include "perfdata/event_table.h"

enum {
    ATTR_FIRST_BYTES = 64,  /* what a size of 0 means */
    ID_ENTRY_BYTES = 32,    /* in ID_INDEX: id, idx, CPU and thread */
    GUEST_ENTRY_BYTES = 16, /* in a second array, which old recordings lack: machine_pid and vcpu */
    UPDATE_NAME = 2,        /* the kind of EVENT_UPDATE that renames an event */
    ORIGIN_FIELDS = SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER,
};

/* Bit numbers in the flags of perf_event_attr. */
enum attr_flag {
    ATTR_INHERIT = 1,
    ATTR_EXCLUDE_USER = 4,
    ATTR_EXCLUDE_KERNEL = 5,
    ATTR_MMAP = 8,
    ATTR_COMM = 9,
    ATTR_FREQUENCY = 10,
    ATTR_SAMPLE_ID_ALL = 18,
    ATTR_MMAP2 = 23,
    ATTR_USE_CLOCKID = 25,
    ATTR_CONTEXT_SWITCH = 26,
    ATTR_AUX_OUTPUT = 31,
};

static void read_flags(struct event *event, u64 flags)
{
    event->inherit = flags >> ATTR_INHERIT & 1;
    event->exclude_user = flags >> ATTR_EXCLUDE_USER & 1;
    event->exclude_kernel = flags >> ATTR_EXCLUDE_KERNEL & 1;
    event->tracks_tasks = (flags >> ATTR_MMAP | flags >> ATTR_MMAP2 | flags >> ATTR_COMM) & 1;
    event->is_frequency = flags >> ATTR_FREQUENCY & 1;
    event->sample_id_all = flags >> ATTR_SAMPLE_ID_ALL & 1;
    event->use_clockid = flags >> ATTR_USE_CLOCKID & 1;
    event->context_switch = flags >> ATTR_CONTEXT_SWITCH & 1;
    event->aux_output = flags >> ATTR_AUX_OUTPUT & 1;
}

/* An old attr ends early. The cursor then gives 0, which is right for each field that it lacks. */
static void read_attr(struct event *event, struct cursor attr)
{
    event->type = cursor_u32(&attr);
    cursor_u32(&attr); /* size */
    event->config = cursor_u64(&attr);
    event->period = cursor_u64(&attr);
    event->sample_type = cursor_u64(&attr);
    event->read_format = cursor_u64(&attr);
    read_flags(event, cursor_u64(&attr));
    cursor_bytes(&attr, 24); /* wakeup, breakpoint type, config1, config2 */
    event->branch_sample_type = cursor_u64(&attr);
    event->sample_regs_user = cursor_u64(&attr);
    cursor_u32(&attr); /* user stack size */
    event->clockid = (i32)cursor_u32(&attr);
    event->sample_regs_intr = cursor_u64(&attr);
    cursor_bytes(&attr, 8); /* AUX watermark, call chain depth */
    event->aux_sample_size = cursor_u32(&attr);
    event->aux_action = cursor_u32(&attr);
}

/* The fields with which this event's records end, samples aside. */
static u64 origin_fields(const struct event *event)
{
    return event->sample_id_all ? event->sample_type & ORIGIN_FIELDS : 0;
}

/* Only for fields of one word each, as are those of an origin and those before a sample's id. */
static size_t bytes_of_fields(u64 fields)
{
    size_t bytes = 0;
    for (; fields; fields &= fields - 1)
        bytes += sizeof(u64);
    return bytes;
}

static struct event_id *find_id(const struct event_table *table, u64 id)
{
    return hash_find_prefixed(&table->ids, hash_bytes(&id, sizeof id), &id, sizeof id);
}

const struct event_id *event_table_find(const struct event_table *table, u64 id)
{
    return find_id(table, id);
}

void event_table_add(struct event_table *table, struct cursor attr, struct cursor ids)
{
    struct event *event = arena_alloc(&table->arena, sizeof *event);
    event->index = (u32)table->events.count;
    read_attr(event, attr);
    VEC_PUSH(&table->events, event);
    table->origins_differ |= origin_fields(event) != origin_fields(table->events.items[0]);

    while (cursor_left(&ids) >= sizeof(u64)) {
        struct event_id id = {cursor_u64(&ids), event, -1, -1, -1};
        if (id.id && !find_id(table, id.id))
            hash_add(&table->ids, hash_bytes(&id.id, sizeof id.id),
                     arena_copy(&table->arena, &id, sizeof id));
    }
}

static bool add_attr_record(struct event_table *table, struct cursor body)
{
    struct cursor peek = body;
    cursor_u32(&peek);
    u32 size = cursor_u32(&peek);
    struct cursor attr = cursor_slice(&body, size ? size : ATTR_FIRST_BYTES);
    if (attr.size < ATTR_FIRST_BYTES)
        return false;
    event_table_add(table, attr, body);
    return true;
}

static bool add_id_index(struct event_table *table, struct cursor body)
{
    u64 count = cursor_u64(&body);
    if (body.failed || count > cursor_left(&body) / ID_ENTRY_BYTES)
        return false;
    struct cursor entries = cursor_slice(&body, count * ID_ENTRY_BYTES);
    struct cursor guests = cursor_slice(&body, count * GUEST_ENTRY_BYTES);
    for (u64 i = 0; i < count; i++) {
        struct event_id ignored, *id = find_id(table, cursor_u64(&entries));
        id = id ? id : &ignored;
        id->idx = (i32)cursor_u64(&entries);
        cursor_bytes(&entries, 16); /* CPU and thread */
        i32 machine_pid = (i32)cursor_u64(&guests), vcpu = (i32)cursor_u64(&guests);
        if (machine_pid > 0) {
            id->machine_pid = machine_pid;
            id->vcpu = vcpu;
        }
    }
    return true;
}

static bool add_update(struct event_table *table, struct cursor body)
{
    u64 kind = cursor_u64(&body);
    const struct event_id *id = find_id(table, cursor_u64(&body));
    const char *name = kind == UPDATE_NAME ? cursor_string(&body) : "";
    if (id && *name)
        table->events.items[id->event->index]->name = name;
    return !body.failed;
}

bool event_table_add_record(struct event_table *table, const struct record *record)
{
    if (record->type == RECORD_ATTR)
        return add_attr_record(table, record_body(record));
    if (record->type == RECORD_ID_INDEX)
        return add_id_index(table, record_body(record));
    return add_update(table, record_body(record));
}

void event_table_free(struct event_table *table)
{
    VEC_FREE(&table->events);
    hash_free(&table->ids);
    arena_free(&table->arena);
}

bool event_table_is_timed(const struct event_table *table)
{
    for (size_t i = 0; i < table->events.count; i++)
        if (table->events.items[i]->tracks_tasks)
            return origin_fields(table->events.items[i]) & SAMPLE_TIME;
    return table->events.count && origin_fields(table->events.items[0]) & SAMPLE_TIME;
}

/*
 * A record's id, or 0 if it has none. The event would tell where the id is, but only the id tells the event.
 * So perf makes all events put it in one place, and the first event serves for all.
 */
static u64 peek_id(const struct event *first, const struct record *record)
{
    struct cursor body = record_body(record);
    u64 fields = record->type == RECORD_SAMPLE ? first->sample_type : origin_fields(first);
    if (!(fields & (SAMPLE_ID | SAMPLE_IDENTIFIER)))
        return 0;
    u64 between = record->type == RECORD_SAMPLE ? SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR
                                                : SAMPLE_STREAM_ID | SAMPLE_CPU;
    size_t distance = fields & SAMPLE_IDENTIFIER ? 0 : bytes_of_fields(fields & between);
    cursor_seek(&body, record->type == RECORD_SAMPLE ? distance : body.size - distance - sizeof(u64));
    return cursor_u64(&body);
}

bool event_table_identify(const struct event_table *table, const struct record *record,
                          struct record_origin *origin)
{
    if (!table->events.count)
        return false;
    const struct event *first = table->events.items[0];
    *origin = (struct record_origin){.pid = -1, .tid = -1, .cpu = -1, .machine_pid = -1, .vcpu = -1};
    origin->event = first;
    origin->id = peek_id(first, record);
    const struct event_id *id = find_id(table, origin->id);
    if (id) {
        origin->event = id->event;
        origin->machine_pid = id->machine_pid;
        origin->vcpu = id->vcpu;
        return true;
    }
    /*
     * The id is missing or unknown. The first event will do if there is no id or no other event; and for
     * side-band also if all events have one layout, since it means the same whichever wrote it.
     */
    return !origin->id || table->events.count == 1 ||
           (record->type != RECORD_SAMPLE && !table->origins_differ);
}

static bool is_all_zero(struct cursor words)
{
    u64 bits = 0;
    while (cursor_left(&words))
        bits |= cursor_u64(&words);
    return !bits;
}

static void read_origin(struct cursor trailer, u64 fields, struct record_origin *origin)
{
    if (fields & SAMPLE_TID) {
        origin->pid = (i32)cursor_u32(&trailer);
        origin->tid = (i32)cursor_u32(&trailer);
    }
    if (fields & SAMPLE_TIME)
        origin->time_ns = record_time(cursor_u64(&trailer));
    cursor_bytes(&trailer, bytes_of_fields(fields & (SAMPLE_ID | SAMPLE_STREAM_ID)));
    if (fields & SAMPLE_CPU)
        origin->cpu = (i32)cursor_u32(&trailer);
}

bool event_table_split(const struct event_table *table, const struct record *record,
                       struct split_record *split)
{
    struct record_origin *origin = &split->origin;
    if (!event_table_identify(table, record, origin))
        return false;
    struct cursor rest = record_body(record);
    u64 fields = origin_fields(origin->event);
    size_t trailer_size = bytes_of_fields(fields);
    if (trailer_size > rest.size)
        return false;
    split->body = cursor_slice(&rest, rest.size - trailer_size);
    read_origin(rest, fields, origin);

    /*
     * perf leaves the origin zero in the records that it makes up. Without a time or an id, the origin of a
     * real switch of CPU 0's idle task is all zeros too, so switches are excepted.
     */
    if (fields & SAMPLE_TIME)
        split->is_made_up = !origin->time_ns;
    else
        split->is_made_up = fields && record->type != RECORD_SWITCH_CPU_WIDE && is_all_zero(rest);
    if (split->is_made_up)
        origin->pid = origin->tid = origin->cpu = -1;
    return true;
}
