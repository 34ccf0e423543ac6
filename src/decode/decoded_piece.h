/*
 * One piece through one decoder, on any thread. The result depends on the piece alone, not on the thread or
 * on what it decoded before, and it holds no database id.
 */
#pragma once

#include "decode/owner.h"
#include "plan/piece.h"

/* Zero is an empty one. It keeps its memory from one use to the next. */
struct decoded_piece {
    const struct piece *piece;
    struct trace_output output;
    owner_list owners;
    VEC(u8) bytes; /* a copy of the trace */
};

/* `*cache` is what one thread keeps from piece to piece for speed: NULL at first, and at last to be freed. */
void decode_piece(struct decoded_piece *decoded, const struct piece *piece, const struct setup *setup,
                  void **cache);
void decoded_piece_free(struct decoded_piece *decoded);
