/*
 * Tells whether a recording is still the same, without reading all of its trace: each extent has a digest of
 * its own, and one more covers all other bytes. They guard against accidents, and not against forgery.
 */
#pragma once

#include "perfdata/aux.h"
#include "perfdata/input.h"

u64 extent_digest(const struct aux_extent *extent);

/* Of the files' sizes, and of their bytes that lie in none of the streams' extents. */
u64 digest_around_trace(const struct input *input, const struct aux_stream *streams, size_t count);
