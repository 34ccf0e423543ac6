/* `pt2db dump`: the records in file order, with the PT packets or BTS records that they carry. */
#pragma once

#include <stdio.h>

struct recording;

void dump_print(FILE *out, const struct recording *recording);
