/* Ordinary samples, in the form in which a decoder gives those of a trace. */
#pragma once

#include "decode/decoded_piece.h"

void recorded_decode(struct piece *piece, const struct flow_setup *setup);
