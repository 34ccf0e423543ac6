/* Cutting one stream. */
#pragma once

#include "plan/plan.h"

cut_list cut_stream(struct stream *stream, const struct flow_setup *setup, size_t piece_size);
