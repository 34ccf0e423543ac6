/*
 * Cuts one stream into pieces, reading little more than the bytes near each cut. A piece ends at each gap,
 * and otherwise at the first place past its size where a decoder can begin afresh: a sync point that tells
 * the time for sure, with no context switch under way. So the size of pieces changes no row. Only to bound
 * memory does a piece end sooner: at a doubtful sync point after a megabyte or two, and with a hole after
 * many without any.
 */
#pragma once

#include "plan/piece.h"

/*
 * At least one piece, in order, each with its index in the stream as its `number`. `piece_size` counts bytes,
 * or records for a format that has those; either is about one branch.
 *
 * In a survey it fills in the stream's `notes`. A zoom goes by those to skip what lies far from its windows:
 * that becomes a part of the piece before, which is never selected.
 */
piece_list cut_stream(struct stream *stream, const struct setup *setup, size_t piece_size);
