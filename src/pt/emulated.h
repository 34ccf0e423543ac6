/*
 * perf's stand-in for PTWRITE, for processors that lack it: the program jumps over a marker, and then takes
 * or skips 64 conditional branches, one for each bit of the payload. This turns those bits into the sample.
 */
#pragma once

#include "pt/state.h"

/* For the jump over the marker, which ends `block`. */
static inline void emulated_begin(struct pt_decoder *decoder, const struct block *block)
{
    decoder->emulated = (struct emulated_ptwrite){.ip = block->last, .bits_left = 64};
}

/* For the conditional branch that ends `block`, while bits are left. */
void emulated_add_bit(struct pt_decoder *decoder, const struct block *block, bool bit);
/* At the end of the piece. */
void emulated_finish(struct pt_decoder *decoder);
