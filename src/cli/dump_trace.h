/*
 * Prints the bytes of a trace for `pt2db dump`: a line for each packet or record, after its file offset. The
 * format words each line; this finds them, also where one begins in an extent and ends in the next.
 */
#pragma once

#include "trace/format.h"

/* What a stream carries from one extent to the next. Zero at its start. */
struct dump_state {
    struct print_state format;
    u64 printed; /* how many of the next bytes belong to the last line */
};

void dump_extent(FILE *out, const struct trace_format *format, const struct aux_stream *stream, size_t index,
                 struct dump_state *state);
