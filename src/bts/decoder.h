/*
 * The Intel BTS decoder. A record gives both ends of a taken branch; the code supplies its kind and the
 * instructions before it. A branch is kept even where the code is missing.
 */
#pragma once

#include "trace/locator.h"
#include "trace/output.h"

enum { BTS_RECORD_SIZE = 24 };

struct bts_piece {
    const u8 *bytes;
    size_t size;
    const u8 *earlier_bytes; /* a few records that lead up to the piece, if there are any */
    size_t earlier_size;
    u64 time_ns; /* the least of its runs; BTS has no clock, so only the host can raise it */
};

/* Adds to `output`, which has at least one run afterwards. */
void bts_decode(const struct bts_piece *piece, struct graph *graph, struct trace_host *host,
                struct trace_output *output);

/* How many of the first bytes of a new snapshot repeat the end of the old one. */
size_t bts_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size);
