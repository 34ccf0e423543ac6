/* The parts of a timeline that have no length: holes, PTWRITE values, wake-ups, ordinary samples and
 * frequencies. */
#pragma once

#include "report/pftrace_lanes.h"

/* Writes up to `*room` instants, and takes them from it. In that order, each kind is thinned to what is left.
 */
bool pftrace_write_instants(struct pftrace *timeline, u64 *room, struct error *error);

/* These are no slices. */
bool pftrace_write_frequencies(struct pftrace *timeline, struct error *error);
