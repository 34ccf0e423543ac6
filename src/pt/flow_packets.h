/*
 * The packets that tell where execution went. What one means depends on whether the place is known and on
 * the FUP before it; this decides, and leaves following the code to walk.c.
 *
 *   TNT      a bit for each conditional branch or compressed return: taken or not
 *   TIP      the target of an indirect branch, a return, or the interrupt that a FUP announced
 *   TIP.PGE  tracing begins at this address        TIP.PGD  tracing ends
 *   FUP      execution is at this address          OVF      packets were lost
 */
#pragma once

#include "pt/state.h"

/* `bits` has the oldest in the highest of its `count` places. */
void flow_tnt(struct pt_decoder *decoder, u64 bits, unsigned count);
/* In these, an address is 0 if the packet has none. */
void flow_tip(struct pt_decoder *decoder, u64 target);
void flow_pge(struct pt_decoder *decoder, u64 target);
void flow_pgd(struct pt_decoder *decoder, u64 target);
void flow_fup(struct pt_decoder *decoder, u64 ip);
void flow_overflow(struct pt_decoder *decoder);

/* ---- What PSB+ needs too ---- */

/* The trace says outright that execution is here. */
void flow_go_to(struct pt_decoder *decoder, u64 ip);
/*
 * A MODE.Exec with a FUP, or in PSB+, holds from that instruction on. See events_apply_mode() for `event_ip`.
 */
void flow_change_mode_here(struct pt_decoder *decoder, u64 event_ip);
/* Adds a sample made of addresses alone, for when the code is not walked. */
void flow_add_bare(struct pt_decoder *decoder, u32 event, u32 type, u64 ip, u64 to_ip);
