/* Reading packets in sequence, with the errata that garble them, and PSB+ as a whole. */
#pragma once

#include "pt/packet.h"

struct pt_reader {
    const u8 *bytes;
    size_t at, size;
    u32 errata;
    u8 item_size;
};

/* At the end of the data it gives PT_TRUNCATED, again and again. PT_BAD is stepped over by one byte. */
struct pt_packet pt_read(struct pt_reader *reader);

/* What a PSB+ restates. A packet that it lacks has the type PT_BAD, which is zero. */
struct pt_status {
    struct pt_packet tsc, tma, mtc, cbr, pip, vmcs, exec, tsx, fup;
    u64 cycles;
    u8 end; /* PT_PSBEND or PT_OVF; PT_TRUNCATED; or PT_BAD if it holds what it must not */
};

/* Reads on from just after a PSB. A PSB within it is left unread. */
struct pt_status pt_read_status(struct pt_reader *reader);

/* Moves to the next PSB, or to the end. */
void pt_skip_to_psb(struct pt_reader *reader);
