/*
 * PT packets as text, for `pt2db dump`: a packet's bytes, its name and its fields. PADs in a row share a
 * line.
 */
#pragma once

#include "trace/format.h"

/* See `print` in trace/format.h. */
size_t pt_print_packet(FILE *out, const u8 *bytes, size_t available, size_t in_extent,
                       struct print_state *state);
