/*
 * One piece through one decoder, on any thread. The result depends on the piece alone, not on the thread or
 * on what it decoded before, and it holds no database id.
 */
#pragma once

#include "decode/owner.h"
#include "plan/piece.h"
#include "timeline/builds.h"

/* Zero is an empty one. It keeps its memory from one use to the next. */
struct decoded_piece {
    const struct piece *piece;
    struct graph *graph; /* that the output's edges are in */
    struct trace_output output;
    owner_list owners;
    choice_list open_choices; /* those of builds that its trace has met, each once */
};

void decoded_piece_free(struct decoded_piece *decoded);

/* What one thread keeps from piece to piece, for speed alone. Zero is a new one. */
struct decode_workspace {
    VEC(u8) bytes; /* a copy of the piece in hand */
    void *cache;   /* the decoder's */
    void (*free_cache)(void *cache);
};

/* Leaves a new one. It must be called before the workspace is used with another graph. */
void decode_workspace_free(struct decode_workspace *workspace);

void decode_piece(struct decoded_piece *decoded, const struct piece *piece, const struct setup *setup,
                  struct graph *graph, struct decode_workspace *workspace);
