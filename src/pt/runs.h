/*
 * Gives samples their time and owner. It tells the locator whenever its answers may have changed, and then
 * finds the present block anew, so the decoder never walks on in code that has been replaced.
 */
#pragma once

#include "pt/state.h"

void runs_tell_locator(struct pt_decoder *decoder, enum occasion occasion);
/* Samples from here on get the present time, owner and state. */
void runs_begin(struct pt_decoder *decoder);
/* Samples from here on get the present owner, but keep the time. */
void runs_change_owner(struct pt_decoder *decoder);
/* Enters or leaves a guest, if a PIP has announced that. */
void runs_change_machine(struct pt_decoder *decoder);
/* For a TSC packet; see timing_tsc(). */
void runs_take_tsc(struct pt_decoder *decoder, u64 payload, bool may_be_guest);

/* Tells of something doubtful at this place that costs no branch. `cause` is a constant. */
void runs_add_note(struct pt_decoder *decoder, enum problem_kind kind, const char *cause);
