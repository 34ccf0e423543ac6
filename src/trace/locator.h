/* What a decoder asks of the world that the trace came from: whose samples these are, and what code runs. */
#pragma once

#include "image/image.h"

/* Why the answers may have changed. */
enum occasion {
    OCCASION_RESUME,    /* tracing begins or is picked up again, or an event comes while it is off */
    OCCASION_USER_MODE, /* the kernel returns to a program */
    OCCASION_TIME,      /* the time has reached `wake_ns` */
    OCCASION_SWITCH_TO, /* the kernel enters __switch_to */
    OCCASION_ENTER_GUEST,
    OCCASION_LEAVE_GUEST,
    OCCASION_MISMATCH, /* the code that was found does not fit the trace */
};

struct trace_host {
    /* `time_ns` is no later than the true time. `offset` is in the piece. */
    void (*arrive)(struct trace_host *host, enum occasion occasion, u64 time_ns, size_t offset);
    /* NULL if nothing is mapped there. */
    const struct region *(*find)(struct trace_host *host, u64 address);
    /* The event (enum trace_event) that a PEBS counter counts, and its period. */
    bool (*pebs_event)(struct trace_host *host, unsigned counter, u32 *event, u64 *period);
    /* Whether the address filters let code at this address be traced. NULL if there are none. */
    bool (*is_traced)(struct trace_host *host, u64 address);

    /* The host keeps these up to date in each call. */
    u32 owner;
    u64 epoch;    /* changes when earlier answers of find() may no longer hold */
    u64 floor_ns; /* the true time is known to have reached this */
    u64 wake_ns;
    size_t wake_offset; /* the answers may change once a packet or record begins here */

    u64 run_ns; /* the decoder sets this: find() needs the time even when nothing was due to wake the host */

    /* The decoder sets this, if it can tell a time that the true time has not reached. */
    u64 (*latest_ns)(void *decoder);
    void *decoder;
};
