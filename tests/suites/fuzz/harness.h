/* What every fuzz target is linked with. A target is a file fuzz_NAME.c that defines fuzz(). */
#pragma once

#include "base/cursor.h"

#include <stdio.h>
#include <stdlib.h>

void fuzz(struct cursor input);

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Reads the bytes or the string, so that ASan sees whether they are there. */
void touch_bytes(const void *bytes, size_t size);
void touch_text(const char *text);

/* The folder of generated binaries, $FUZZ_FILES. No file outside it can be read. */
const char *fuzz_files(void);
