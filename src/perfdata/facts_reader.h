/* Fills in a recording's facts. Each function returns false if what it read is damaged. */
#pragma once

#include "perfdata/container.h"
#include "perfdata/facts.h"

bool facts_read_feature(struct recording_facts *facts, enum feature feature, struct cursor bytes,
                        struct arena *arena);
/* A BUILD_ID record, as pipe mode has them. */
bool facts_read_build_id(struct recording_facts *facts, const struct record *record, struct arena *arena);
