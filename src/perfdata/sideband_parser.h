/* Parses one side-band record. */
#pragma once

#include "perfdata/event_table.h"
#include "perfdata/sideband.h"

bool is_sideband(u32 record_type);

/* Fills in all but the moment. False if the record is damaged. */
bool sideband_parse(const struct record *record, const struct split_record *split, struct sideband *sideband);
