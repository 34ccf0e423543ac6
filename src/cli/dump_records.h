/* Prints the fields of one record, on the line that its offset and type began. */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/sample.h"

#include <stdio.h>

/* Returns a sample's trace bytes, or an AUXTRACE record's; else an empty cursor. */
struct cursor dump_record_fields(FILE *out, const struct recording *recording, const struct record *record);
