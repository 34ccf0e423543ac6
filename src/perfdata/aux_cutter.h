/*
 * Cuts one ring's buffers into extents, by what the kernel's AUX records say. When a ring is full the kernel
 * stops the trace and later goes on at the same offset, so a loss shows only in those records.
 */
#pragma once

#include "base/vec.h"
#include "perfdata/aux.h"

/* An AUXTRACE record's payload, or a sample's. */
struct aux_buffer {
    u64 key; /* for sorting */
    struct aux_extent extent;
    u32 idx;
    i32 cpu, tid;
    bool is_cut; /* the file ends within it */
};

/* An AUX record. */
struct aux_note {
    u64 key; /* for sorting */
    u64 end; /* the AUX offset that the trace had reached */
    u64 moment;
    bool is_loss; /* trace is missing at that offset */
};

typedef VEC(struct aux_extent) extent_list;

struct aux_ring {
    const struct aux_buffer *buffers; /* in file order */
    size_t buffer_count;
    const struct aux_note *notes; /* by `end` */
    size_t note_count;
    bool is_timed; /* both the records and the trace are; else each AUX record ends an extent */
    bool is_file_cut;
};

/* Appends the ring's extents; there may be none. */
void aux_cut(const struct aux_ring *ring, extent_list *extents);
