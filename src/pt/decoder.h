/*
 * The Intel PT decoder: the bytes of one piece in, samples out. It is driven by packets and never walks
 * further than the last one proves, and it takes back what it walked when the trace then contradicts the
 * code. pt/state.h has a map of its files.
 */
#pragma once

#include "pt/cache.h"
#include "pt/settings.h"

/* Enough for the 64 bits of an emulated PTWRITE, each in a packet of its own with timing packets between. */
enum { PT_PREVIEW_SIZE = 512 };

/* The tools' `cache` is a `struct pt_cache`. See `decode` in trace/format.h. */
void pt_decode(const struct pt_settings *settings, const struct piece_bytes *piece,
               const struct decoder_tools *tools);
