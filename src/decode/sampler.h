/* --itrace=i, g and l: samples of instructions, made from the branches of a decoded piece. */
#pragma once

#include "decode/decoded_piece.h"

/* Whether sampler_run() is needed. It counts across pieces, so it takes a stream's in order. */
bool sampler_is_wanted(const struct flow_setup *setup);

/* Between piece_decode() and piece_prepare(). */
void sampler_run(struct piece *piece, const struct flow_setup *setup);
