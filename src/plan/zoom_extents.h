/* Which extents of a long trace a zoom has to read, and whether they are still what the survey has read. */
#pragma once

#include "base/error.h"
#include "plan/selection.h"

struct recording;

/*
 * For the `count` notes of one stream, says which of its extents hold the selection's windows and the pieces
 * that lead up to them. One that follows an unwanted one has a `cut`. To be freed.
 */
bool *zoom_wanted_extents(const struct selection *selection, const struct extent_note *notes, size_t count);

/* The selection has a `zoom`. False if the trace differs from the survey's; of a large one, in those extents.
 */
bool zoom_has_same_trace(const struct selection *selection, const struct recording *recording);
