/* Prints trace bytes as PT packets or BTS records, one a line, after its file offset. */
#pragma once

#include "perfdata/aux.h"
#include "perfdata/settings.h"

#include <stdio.h>

/* What a stream carries from one extent to the next. Zero at its start. */
struct dump_state {
    u64 last_ip;
    u64 printed; /* how many of the next bytes were part of the last line */
    u8 item_size;
};

void dump_extent(FILE *out, enum trace_kind kind, const struct aux_stream *stream, size_t index,
                 struct dump_state *state);
