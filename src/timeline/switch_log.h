/* The context switches of a recording, packed into some eight bytes each, as there can be many millions. */
#pragma once

#include "timeline/threads.h"

/* Zero is an empty one. */
struct switch_log {
    VEC(u8) bytes;
    u64 last_ns;
};

/* The switch names at least one thread, and its machine is that thread's. */
void switch_log_add(struct switch_log *log, const struct context_switch *change);
bool switch_log_next(const struct switch_log *log, const struct threads *threads,
                     struct switch_reader *reader);
