/*
 * Samples that are not branches. Most packets that make one come before the FUP that gives its address, so
 * events wait here, and leave in the order in which they came.
 */
#pragma once

#include "pt/state.h"

/* For an event whose address is settled; 0 if it is unknown. */
void events_add(struct pt_decoder *decoder, u32 event, u64 ip, struct detail detail);
/* For one whose address is still to come. */
void events_add_waiting(struct pt_decoder *decoder, u32 event, struct detail detail);
/* Gives the waiting events their samples. `ip` is 0 if it is unknown. */
void events_flush(struct pt_decoder *decoder, u64 ip);
/* Forgets them, when the packets that would complete them are lost. */
void events_drop(struct pt_decoder *decoder);

/* For a CBR packet: the core's frequency, as a multiple of the bus clock. */
void events_cbr(struct pt_decoder *decoder, unsigned ratio);
/*
 * Puts a MODE.Exec into force. A change of the interrupt flag is an event, unless `ip` is 0: tracing was off.
 */
void events_apply_mode(struct pt_decoder *decoder, u64 ip, bool by_branch);
