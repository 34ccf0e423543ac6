/*
 * Prints a name from a recording into XML, JSON or a folded stack, so that it cannot break out of its place.
 * Whoever parses the file gets what text_print() would show, with \xNN also for each byte that the syntax
 * cannot hold.
 */
#pragma once

#include <stdio.h>

enum markup {
    MARKUP_XML,    /* text, or the inside of "..." */
    MARKUP_JSON,   /* the inside of "..." */
    MARKUP_FOLDED, /* one frame of a folded stack */
};

void markup_print(FILE *out, enum markup markup, const char *text);
