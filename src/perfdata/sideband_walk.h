/* Goes through the side-band in order. A busy machine makes millions of records, so all cores parse them. */
#pragma once

#include "base/pool.h"
#include "perfdata/sideband.h"

/* `visit` runs on the calling thread. `pool` may be NULL. */
void sideband_walk(const struct recording *recording, struct pool *pool,
                   void (*visit)(void *context, const struct sideband *record), void *context);
