/* The TSC offsets of all guests in a recording. */
#pragma once

#include "plan/stream.h"
#include "pt/guest_time.h"

/* Those that the trace tells, in order of VMCS. Costs little if no guest ran. */
pt_guest_clocks guest_clocks_find(const struct flow_setup *setup, const struct stream *streams, size_t count,
                                  struct pool *pool);

/* Settles which offsets the decoder uses, the user's first, and reports the guests that have none. */
void guest_clocks_apply(pt_guest_clocks *clocks, struct flow_setup *setup, problem_list *problems);
