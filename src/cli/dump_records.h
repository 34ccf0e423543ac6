/*
 * For `pt2db dump`: prints the fields of one record, after its offset and type. It parses with the same code
 * as a conversion, so it shows what that sees. A record that does not parse is marked "(damaged)".
 */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/sample.h"

#include <stdio.h>

/* Returns the trace bytes that the record carries, if it is an AUXTRACE or a sample; else an empty cursor. */
struct cursor dump_record_fields(FILE *out, const struct recording *recording, const struct record *record);
