/*
 * All the context switches of a recording, to be read back in order. There can be many millions, so each is
 * packed into some eight bytes.
 */
#pragma once

#include "timeline/threads.h"

/* Zero is an empty one. */
struct switch_log {
    VEC(u8) bytes;
    u64 last_ns;
};

/* The switch must name at least one thread, since its machine is not stored but taken from that. */
void switch_log_add(struct switch_log *log, const struct context_switch *change);
bool switch_log_next(const struct switch_log *log, const struct threads *threads,
                     struct switch_reader *reader);
