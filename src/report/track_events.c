#include "report/track_events.h"

#include "base/text.h"
#include "base/utf8.h"
#include "base/vec.h"

#include <endian.h>
#include <zlib.h>

/* Readers take a deflated packet of up to 512 KiB. */
enum { HELD_BYTES = 400 << 10 };

/* The numbers of the fields, by the message that they are in. */
enum {
    TRACE_PACKET = 1,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_DEFLATED = 50,
    PACKET_TRACK = 60,
    TRACK_ID = 1,
    TRACK_NAME = 2,
    TRACK_AS_PROCESS = 3,
    TRACK_AS_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_AS_COUNTER = 8,
    TASK_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    PROCESS_NAME = 6,
    EVENT_ARGUMENT = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_VALUE = 30,
    EVENT_LOCATION_ID = 34,
    EVENT_FLOW = 47,
    EVENT_ENDS_FLOW = 48,
    ARGUMENT_NUMBER = 4,
    ARGUMENT_TEXT = 6,
    ARGUMENT_NAME = 10,
    INTERNED_NAME = 2,
    INTERNED_LOCATION = 4,
    ENTRY_ID = 1,
    NAME_TEXT = 2,
    LOCATION_FILE = 2,
    LOCATION_FUNCTION = 3,
    LOCATION_LINE = 4,
};

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED_64 = 1, WIRE_BYTES = 2 };

typedef VEC(u8) message;

struct track_events {
    FILE *out;
    message held;                  /* whole packets */
    message packet, middle, inner; /* those being built, from the outside in */
    u64 names, locations;
};

/* ---- Protobuf ---- */

static void put_varint(message *to, u64 value)
{
    for (; value >= 0x80; value >>= 7)
        VEC_PUSH(to, (u8)(value | 0x80));
    VEC_PUSH(to, (u8)value);
}

static void put_raw(message *to, const void *bytes, size_t size)
{
    VEC_RESERVE(to, size);
    if (size)
        memcpy(to->items + to->count, bytes, size);
    to->count += size;
}

static void put_number(message *to, u64 field, u64 value)
{
    put_varint(to, field << 3 | WIRE_VARINT);
    put_varint(to, value);
}

static void put_if_set(message *to, u64 field, u64 value)
{
    if (value)
        put_number(to, field, value);
}

static void put_fixed_if_set(message *to, u64 field, u64 value)
{
    if (!value)
        return;
    value = htole64(value);
    put_varint(to, field << 3 | WIRE_FIXED_64);
    put_raw(to, &value, sizeof value);
}

static void put_bytes(message *to, u64 field, const void *bytes, size_t size)
{
    put_varint(to, field << 3 | WIRE_BYTES);
    put_varint(to, size);
    put_raw(to, bytes, size);
}

static void put_text(message *to, u64 field, const char *text)
{
    if (!text)
        return;
    char *escaped = utf8_printable_prefix(text, strlen(text)) < strlen(text) ? text_escape(text) : NULL;
    put_bytes(to, field, escaped ? escaped : text, strlen(escaped ? escaped : text));
    free(escaped);
}

/* Empties the inner one. */
static void put_message(message *to, u64 field, message *inner)
{
    put_bytes(to, field, inner->items, inner->count);
    inner->count = 0;
}

/* ---- Packets ---- */

static void flush(struct track_events *events)
{
    uLongf size = compressBound(events->held.count);
    u8 *deflated = mem_alloc(size, 1);
    if (compress2(deflated, &size, events->held.items, events->held.count, Z_BEST_SPEED) != Z_OK)
        mem_exhausted();
    events->held.count = 0;
    put_bytes(&events->packet, PACKET_DEFLATED, deflated, size);
    put_message(&events->held, TRACE_PACKET, &events->packet);
    fwrite(events->held.items, 1, events->held.count, events->out);
    events->held.count = 0;
    free(deflated);
}

/* All are in one sequence, which is what interned ids last for. */
static void end_packet(struct track_events *events, u64 field)
{
    put_message(&events->packet, field, &events->middle);
    put_number(&events->packet, PACKET_SEQUENCE, 1);
    put_message(&events->held, TRACE_PACKET, &events->packet);
    if (events->held.count >= HELD_BYTES)
        flush(events);
}

struct track_events *track_events_open(FILE *out)
{
    enum { BEGINS_SEQUENCE = 1 };
    struct track_events *events = mem_zalloc(1, sizeof *events);
    events->out = out;
    put_number(&events->packet, PACKET_FLAGS, BEGINS_SEQUENCE);
    end_packet(events, PACKET_INTERNED);
    return events;
}

void track_events_close(struct track_events *events)
{
    if (events->held.count)
        flush(events);
    VEC_FREE(&events->held);
    VEC_FREE(&events->packet);
    VEC_FREE(&events->middle);
    VEC_FREE(&events->inner);
    free(events);
}

void track_events_describe(struct track_events *events, const struct track_description *track)
{
    message *to = &events->middle, *inner = &events->inner;
    put_number(to, TRACK_ID, track->id);
    put_if_set(to, TRACK_PARENT, track->parent_id);
    if (track->kind == TRACK_PROCESS || track->kind == TRACK_THREAD) {
        bool is_thread = track->kind == TRACK_THREAD;
        put_number(inner, TASK_PID, (u64)track->pid);
        put_if_set(inner, THREAD_TID, (u64)track->tid);
        put_text(inner, is_thread ? THREAD_NAME : PROCESS_NAME, track->name);
        put_message(to, is_thread ? TRACK_AS_THREAD : TRACK_AS_PROCESS, inner);
    } else {
        put_text(to, TRACK_NAME, track->name);
    }
    if (track->kind == TRACK_COUNTER)
        put_message(to, TRACK_AS_COUNTER, inner);
    end_packet(events, PACKET_TRACK);
}

u64 track_events_add_name(struct track_events *events, const char *name)
{
    put_number(&events->inner, ENTRY_ID, ++events->names);
    put_text(&events->inner, NAME_TEXT, name);
    put_message(&events->middle, INTERNED_NAME, &events->inner);
    end_packet(events, PACKET_INTERNED);
    return events->names;
}

u64 track_events_add_location(struct track_events *events, const char *function, const char *file, u64 line)
{
    put_number(&events->inner, ENTRY_ID, ++events->locations);
    put_text(&events->inner, LOCATION_FILE, file);
    put_text(&events->inner, LOCATION_FUNCTION, function);
    put_if_set(&events->inner, LOCATION_LINE, line);
    put_message(&events->middle, INTERNED_LOCATION, &events->inner);
    end_packet(events, PACKET_INTERNED);
    return events->locations;
}

void track_events_add(struct track_events *events, const struct track_event *event)
{
    message *to = &events->middle;
    put_number(to, EVENT_TYPE, event->type);
    put_number(to, EVENT_TRACK, event->track_id);
    put_text(to, EVENT_CATEGORY, event->category);
    put_text(to, EVENT_NAME, event->name);
    put_if_set(to, EVENT_NAME_ID, event->name_id);
    put_if_set(to, EVENT_LOCATION_ID, event->location_id);
    put_fixed_if_set(to, EVENT_FLOW, event->arrow_from);
    put_fixed_if_set(to, EVENT_ENDS_FLOW, event->arrow_to);
    if (event->type == EVENT_COUNTER)
        put_number(to, EVENT_VALUE, (u64)event->value);
    for (size_t i = 0; i < MOST_ARGUMENTS && event->arguments[i].name; i++) {
        put_text(&events->inner, ARGUMENT_NAME, event->arguments[i].name);
        if (event->arguments[i].text)
            put_text(&events->inner, ARGUMENT_TEXT, event->arguments[i].text);
        else
            put_number(&events->inner, ARGUMENT_NUMBER, (u64)event->arguments[i].number);
        put_message(to, EVENT_ARGUMENT, &events->inner);
    }
    put_number(&events->packet, PACKET_TIME, event->time_ns);
    end_packet(events, PACKET_EVENT);
}
