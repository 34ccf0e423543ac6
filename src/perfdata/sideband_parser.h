/* Parses one side-band record (sideband.h), without copying anything that it points to. */
#pragma once

#include "perfdata/event_table.h"
#include "perfdata/sideband.h"

bool is_sideband(u32 record_type);

/* The type must be one that is_sideband(). Fills in all but the moment. False if the record is damaged. */
bool sideband_parse(const struct record *record, const struct split_record *split, struct sideband *sideband);
