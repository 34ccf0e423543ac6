/* The trace bytes, as streams of extents. */
#pragma once

#include "perfdata/record.h"

/* What lies between an extent and the one before it. */
enum aux_join {
    AUX_CONTIGUOUS, /* nothing, and a packet may span the two; also the start of a stream that is whole */
    AUX_LOST_DATA,  /* one loss of trace */
    AUX_SNAPSHOT,   /* it starts anywhere, and may overlap the one before or leave a gap */
};

struct aux_extent {
    const u8 *bytes;
    u64 size; /* without padding where that can be told; 0 only to carry an AUX_LOST_DATA */
    u64 aux_offset, file_offset;
    u64 reference_tsc; /* from about when it was copied, which is after it was written; 0 if unknown */
    enum aux_join join;
    /*
     * It was written between these two moments, by the AUX records; 0 and MOMENT_NEVER where they do not
     * tell. Unless both trace and records have time, an extent ends at each AUX record, to keep these close.
     */
    u64 earliest, latest;
    /* Of the sample that carried it, with --aux-sample; else -1, -1 and 0. */
    i32 pid, tid;
    u64 time_ns;
};

/* All that one ring buffer gave. */
struct aux_stream {
    u32 idx; /* if it is sampled, its CPU or thread instead */
    i32 cpu; /* -1 if it follows a thread */
    i32 tid; /* -1 if it follows a CPU */
    bool is_sampled;
    const struct aux_extent *extents;
    size_t extent_count; /* at least 1 */
    u64 size;            /* of them all */
};

/* In order of idx, sampled ones last. */
const struct aux_stream *recording_aux_streams(const struct recording *recording, size_t *count);
