/*
 * Fills in a recording's facts (facts.h) from its features. Each function returns false if what it read is
 * damaged, and keeps what came before the damage. Text is copied into the arena.
 */
#pragma once

#include "perfdata/container.h"
#include "perfdata/facts.h"

/* A feature that is empty, or holds no facts, is ignored. */
bool facts_read_feature(struct recording_facts *facts, enum feature feature, struct cursor bytes,
                        struct arena *arena);
/* A BUILD_ID record, as pipe mode has them. */
bool facts_read_build_id(struct recording_facts *facts, const struct record *record, struct arena *arena);
