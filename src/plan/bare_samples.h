/*
 * A "bare" sample is an ordinary one without a call chain, taken in code that is traced. It gets the call
 * stack that the trace shows (calls/chain_marks.h).
 */
#pragma once

#include "base/vec.h"
#include "perfdata/recording.h"

struct bare_sample {
    u64 thread_key; /* its tid plus 1 */
    u64 time_ns, ip;
    u32 index; /* among the recording's samples */
    i32 cpu;
};

/* By thread, and then by time. */
typedef VEC(struct bare_sample) bare_sample_list;

bare_sample_list bare_samples_find(const struct recording *recording, bool traces_kernel);

/* The thread's that are later than `after_ns`, up to `*end`. */
const struct bare_sample *bare_samples_of(const bare_sample_list *samples, i32 tid, u64 after_ns,
                                          const struct bare_sample **end);
