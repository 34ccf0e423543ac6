/*
 * Names from a recording, put into a file of some syntax so that they stay text. A reader of the file gets
 * what text_print() shows, with \xNN also for each byte that the syntax has no way to hold.
 */
#pragma once

#include <stdio.h>

enum markup {
    MARKUP_XML,    /* text, or the inside of "..." */
    MARKUP_JSON,   /* the inside of "..." */
    MARKUP_FOLDED, /* one frame of a folded stack */
};

void markup_print(FILE *out, enum markup markup, const char *text);
