/*
 * A flame graph as one SVG file that refers to no other, with callers above callees. It is complete as a
 * still image; where scripts run, flame_script.js adds zoom and search.
 */
#pragma once

#include "report/flame.h"

void flame_print_svg(FILE *out, const struct flame *flame);
