/*
 * Parsers of the two records that describe trace data, which are easily confused: AUXTRACE is perf's and has
 * the bytes; AUX is the kernel's and only tells of them. Each returns false if the record is damaged.
 */
#pragma once

#include "perfdata/record.h"

/* AUXTRACE: perf copied `size` bytes out of AUX buffer `idx`. They follow the record, as its payload. */
struct auxtrace_record {
    u64 size; /* padded to 8 bytes */
    u64 aux_offset, reference_tsc;
    u32 idx;
    i32 tid, cpu;
};

static inline bool auxtrace_record_parse(const struct record *record, struct auxtrace_record *auxtrace)
{
    struct cursor body = record_body(record);
    auxtrace->size = cursor_u64(&body);
    auxtrace->aux_offset = cursor_u64(&body);
    auxtrace->reference_tsc = cursor_u64(&body);
    auxtrace->idx = cursor_u32(&body);
    auxtrace->tid = (i32)cursor_u32(&body);
    auxtrace->cpu = (i32)cursor_u32(&body);
    return !body.failed && auxtrace->aux_offset <= UINT64_MAX - record->payload_size;
}

/*
 * TRUNCATED: the buffer filled, and the trace stopped. OVERWRITE: the buffer is for snapshots, so newer trace
 * replaces older. PARTIAL: the bytes have gaps.
 */
enum aux_flag { AUX_FLAG_TRUNCATED = 1, AUX_FLAG_OVERWRITE = 2, AUX_FLAG_PARTIAL = 4 };

/* AUX: `size` more bytes have been written to an AUX buffer, from `aux_offset` on. */
struct aux_record {
    u64 aux_offset, size, flags;
};

static inline bool aux_record_parse(struct cursor body, struct aux_record *aux)
{
    aux->aux_offset = cursor_u64(&body);
    aux->size = cursor_u64(&body);
    aux->flags = cursor_u64(&body);
    return !body.failed;
}
