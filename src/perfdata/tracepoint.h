/*
 * Reads the fields of a tracepoint's samples by name, such as next_pid of sched:sched_switch. Their layout
 * differs between kernels, so it is taken from the recording (tracing_data.h), and checked on every read.
 */
#pragma once

#include "perfdata/sample.h"

enum field_form {
    FIELD_NUMBER,
    FIELD_ARRAY,    /* in place, such as char comm[16] */
    FIELD_DATA_LOC, /* elsewhere in the raw data, at a 16-bit offset and with a 16-bit size */
    FIELD_REL_LOC,  /* the same, with the offset counted from the field's end */
};

struct tracepoint_field {
    const char *name;
    u32 offset, size;
    enum field_form form;
    bool is_signed, is_text;
};

/* The kernel's own have a few dozen at most. */
enum { MOST_TRACEPOINT_FIELDS = 1024 };

struct tracepoint {
    u64 id;           /* the event's config */
    const char *name; /* "sched:sched_switch" */
    const struct tracepoint_field *fields;
    size_t field_count;
};

/* NULL if there is no such field, or if `tracepoint` is NULL. */
const struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);

/* These return false if `field` is NULL, is of another form, or lies outside the sample's raw data. */
bool tracepoint_number(const struct tracepoint_field *field, const struct sample *sample, i64 *value);
/* For any field that is no number. The bytes are the recording's. */
bool tracepoint_bytes(const struct tracepoint_field *field, const struct sample *sample,
                      struct cursor *bytes);
/* The text points into the recording, and need not end with a NUL. */
bool tracepoint_text(const struct tracepoint_field *field, const struct sample *sample, const char **text,
                     size_t *length);
