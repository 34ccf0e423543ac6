/*
 * The fast path of the stack rules: one pass over a decoded piece, on any thread, that counts its samples and
 * pairs each plain call with its return (plain_rules.h). Any other branch becomes a step (steps.h), for the
 * stitcher to take on the thread's real stack.
 *
 * In a survey, a frame that turns out short and has no stored descendant is only added to the sums of its
 * call path (frame_sums.h), and the stitcher sees only the runs that a step, a frame or a row needs.
 */
#pragma once

#include "calls/pairer.h"

/* Fills in all of `piece` from its `decoded`, and in a survey the pairer's `sums`. */
void pairer_pair(struct pairer *pairer, struct paired_piece *piece, const struct setup *setup);
