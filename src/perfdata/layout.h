/* How a recording is stored: its form and its sizes, for `pt2db info` and for messages. */
#pragma once

#include "base/types.h"

struct recording_layout {
    bool is_pipe_mode, is_directory; /* container.h describes both */
    bool is_truncated;               /* it ends early, or perf never finished it */
    size_t file_count;
    u64 file_bytes;
    u64 packed_bytes, unpacked_bytes; /* the size of its compressed records, and of what they hold */
    u64 trace_bytes;
    u64 record_count;
};
