/*
 * Cuts one ring's buffers into extents, by what the kernel's AUX records say. When a ring is full the kernel
 * stops the trace and later goes on at the same offset, so a loss shows only in those records.
 */
#pragma once

#include "base/vec.h"
#include "perfdata/aux.h"

/* An AUXTRACE record's payload, or a sample's. */
struct aux_payload {
    u64 key; /* for sorting */
    struct aux_extent extent;
    u32 idx;
    i32 cpu, tid;
    bool is_truncated; /* the file ends within it */
};

/* An AUX record. */
struct aux_mark {
    u64 key; /* for sorting */
    u64 end; /* the AUX offset that the trace had reached */
    u64 moment;
    bool is_loss; /* trace is missing at that offset */
};

typedef VEC(struct aux_extent) extent_list;

struct raw_stream {
    const struct aux_payload *payloads; /* in file order */
    size_t payload_count;
    const struct aux_mark *marks; /* by `end` */
    size_t mark_count;
    bool is_timed; /* both the records and the trace are; else each AUX record ends an extent */
    bool is_file_truncated;
};

/* Appends the ring's extents; there may be none. */
void aux_split(const struct raw_stream *stream, extent_list *extents);
