/*
 * Finds where in a piece a bare sample (plan/bare_samples.h) was taken. Its time alone would not do: the
 * trace's is coarser, and the sample's is read in an interrupt handler, some while after its instruction. So
 * it belongs to the last stretch before that time which holds its address. Each piece marks its own last, and
 * the latest counts.
 */
#pragma once

#include "decode/decoded_piece.h"

/* How long before its time a sample's instruction is looked for. */
enum { LONGEST_SKID_NS = 20000 };

struct chain_mark {
    u64 sample;   /* the key: the branch that ends the stretch */
    u64 recorded; /* the index of the bare sample */
};

typedef VEC(struct chain_mark) chain_mark_list;

/* For the runs from `first` to before `end`, which have one owner. The marks replace the list's, in order. */
void chain_marks_find(chain_mark_list *marks, const struct setup *setup, const struct decoded_piece *decoded,
                      u32 first, u32 end);
