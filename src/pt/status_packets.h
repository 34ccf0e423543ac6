/*
 * The packets that only change the decoder's status: its time, its modes, its machine. They mean the same
 * wherever execution is, so they can also be dealt with while reading ahead for a TIP.
 */
#pragma once

#include "pt/state.h"

/* False if it is no such packet. */
bool status_packet(struct pt_decoder *decoder, struct pt_packet packet);

/* Announces the modes that the next TIP or FUP will put into force. */
void status_mode_exec(struct pt_decoder *decoder, u64 payload);

static inline void status_mtc(struct pt_decoder *decoder, u8 payload)
{
    pt_clock_mtc(&decoder->timing.clock, payload);
    decoder->runs.is_stale = true;
}

static inline void status_cyc(struct pt_decoder *decoder, u64 cycles)
{
    pt_clock_cyc(&decoder->timing.clock, cycles);
    decoder->runs.cycles += is_followed(decoder) ? cycles : 0;
    decoder->runs.is_stale = true;
}

/*
 * The processor may hold a TIP back until its TNT packet is full. For an indirect branch that is met with TNT
 * bits left, this reads on to that TIP. If none comes, it leaves the place lost and returns false.
 */
bool status_read_deferred_tip(struct pt_decoder *decoder, u64 *target);
