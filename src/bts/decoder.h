/*
 * The Intel BTS decoder. A record gives both ends of a taken branch; the code supplies its kind and the
 * instructions before it. Every record becomes a sample, even where the code is missing or does not fit.
 */
#pragma once

#include "trace/format.h"

/* BTS has no clock, so the runs have the piece's `earliest_ns` unless the locator knows better. */
void bts_decode(const struct piece_bytes *piece, const struct decoder_tools *tools);
