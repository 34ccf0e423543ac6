/* What Intel's libipt makes of a trace. It has a file of its own, as its names clash with ours. */
#pragma once

#include "support/trace_rig.h"

/* The payload and detail are laid out as pt/packet.h says. */
struct referee_packet {
    const char *name; /* as pt_write() has it; NULL if libipt refuses the bytes, "" if we did not ask */
    unsigned size, detail;
    u64 payload;
};

struct referee_packet referee_packet(const u8 *bytes, size_t size);

/*
 * The instructions of the rig's trace on a CPU of family 6, in the form of rig_instructions(), and then
 * any error in brackets. For the caller to free.
 */
char *referee_instructions(struct rig *rig, unsigned model);
