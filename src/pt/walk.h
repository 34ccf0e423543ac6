/*
 * Following the code from the present place, as far as the packet in hand proves and no further, and adding a
 * sample for each taken branch on the way. Direct jumps and calls write no packet, so only the code tells of
 * them. All of these need TRACING_FOLLOWED. Where the code does not fit they leave a hole and TRACING_LOST,
 * and return false if they return anything.
 *
 * A conditional or direct branch is one hop along a block's link, and an indirect one a look into the
 * thread's jump cache. sprint.c comes here for each packet that it has not seen before.
 */
#pragma once

#include "pt/state.h"

/* Through a conditional branch or compressed return for each bit. */
void walk_tnt(struct pt_decoder *decoder, u64 bits, unsigned count);
/* To the branch that a TIP is for, and along it. */
bool walk_tip(struct pt_decoder *decoder, u64 target);
/* Along the interrupt, abort or VM exit that a FUP announced. `target` is 0 if tracing ends with it. */
void walk_async(struct pt_decoder *decoder, u64 target, u32 extra_flags);

/* To the address in a FUP, by branches that need no packet. */
bool walk_to(struct pt_decoder *decoder, u64 ip);
/* Likewise to the next PTWRITE instruction; and over the one at the present place. */
bool walk_to_ptwrite(struct pt_decoder *decoder);
void walk_past_ptwrite(struct pt_decoder *decoder);

/* Adds the sample for a TIP.PGE, once the place is set. */
void walk_from_begin(struct pt_decoder *decoder);
/* To where a TIP.PGD says that tracing ended. `target` is 0 if it has none. */
void walk_to_end(struct pt_decoder *decoder, u64 target);
