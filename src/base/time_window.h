/* A range of time as --time gives it, for a conversion or an export. */
#pragma once

#include "base/types.h"

/* Both ends are included. With `is_share` they are millionths of the time that the recording covers. */
struct time_window {
    u64 from, to;
    bool is_share;
};

enum { WHOLE_SHARE = 1000000 };

static inline struct time_window time_window_in_ns(struct time_window window, struct time_window all)
{
    if (!window.is_share)
        return window;
    unsigned __int128 length = all.to - all.from;
    /* Shares that meet must not both have the instant between them, and the ends must miss nothing. */
    return (struct time_window){
        .from = window.from ? all.from + (u64)(length * window.from / WHOLE_SHARE) + 1 : 0,
        .to = window.to < WHOLE_SHARE ? all.from + (u64)(length * window.to / WHOLE_SHARE) : UINT64_MAX};
}
