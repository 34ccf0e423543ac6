/*
 * PSB+: the packets from a PSB to its PSBEND, which restate the time, the modes and the place. The trace from
 * one to the next is a segment, and no state of the flow crosses into it, so decoding can begin at any PSB.
 *
 * A piece ends with the first PSB+ of the next, so both decode that one. The result must be the same as if
 * one decoder had gone through: only the first piece walks on to its FUP, and only one makes its samples.
 */
#pragma once

#include "pt/state.h"

/* With the reader just past the PSB itself. */
void psb_packet(struct pt_decoder *decoder);
