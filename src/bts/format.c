#include "bts/format.h"

#include "bts/decoder.h"
#include "bts/overlap.h"
#include "bts/record.h"

#include <inttypes.h>

/* Enough to find where the first stretch of a piece began, past a few interrupts and some padding. */
enum { EARLIER_RECORDS = 64 };

static bool has_clock(const struct recording *recording)
{
    (void)recording;
    return false;
}

/* There is no quicker way than to take every record. */
static enum trace_depth depth_for(const struct recording *recording, enum trace_depth asked)
{
    (void)recording, (void)asked;
    return DEPTH_EVERY_BRANCH;
}

static void decode(const void *settings, const struct piece_bytes *piece, const struct decoder_tools *tools)
{
    (void)settings;
    bts_decode(piece, tools);
}

static size_t print(FILE *out, const u8 *bytes, size_t size, size_t in_extent, struct print_state *state)
{
    (void)in_extent, (void)state;
    if (size < BTS_RECORD_SIZE) {
        fputs("part of a record", out);
        return size;
    }
    struct bts_record record = bts_record_at(bytes);
    if (!record.from && !record.to)
        fputs("padding", out);
    else
        fprintf(out, "0x%" PRIx64 " -> 0x%" PRIx64 "%s", record.from, record.to,
                record.flags & BTS_PREDICTED ? " predicted" : "");
    return BTS_RECORD_SIZE;
}

const struct trace_format bts_format = {
    .has_clock = has_clock,
    .depth_for = depth_for,
    .find_overlap = bts_find_overlap,
    .record_size = BTS_RECORD_SIZE,
    .earlier_size = EARLIER_RECORDS * BTS_RECORD_SIZE,
    .decode = decode,
    .print = print,
};
