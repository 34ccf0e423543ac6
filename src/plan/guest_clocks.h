/*
 * Settles the TSC offset of each virtual CPU before any piece is cut, since a guest's timestamps mean nothing
 * without it. An offset that the user gave wins over one that the trace tells. A guest that is left with none
 * is reported, and its timestamps are ignored.
 */
#pragma once

#include "base/pool.h"
#include "plan/stream.h"

/* Fills in the setup's `guest_offsets`. It costs little if no guest ran. */
void guest_clocks_settle(struct setup *setup, const struct stream *streams, size_t count, struct pool *pool,
                         problem_list *problems);

/* --vm-time-correlation=dry-run */
void guest_clocks_print(FILE *file, const struct recording *recording, const struct selection *selection);
