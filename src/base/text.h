/* Text for people: untrusted strings made safe for a terminal, and figures made easy to read. */
#pragma once

#include "base/memory.h"

#include <stdio.h>

/*
 * The length of the UTF-8 character that `text` begins with, or 0 if it is invalid or cut short. `size` is
 * at least 1. Async-signal-safe.
 */
size_t text_decode(const char *text, size_t size, u32 *character);

/*
 * Control characters (C0 with newline and tab, DEL, C1, and those that reorder or break a line) and bytes
 * that are not UTF-8 come out as \xNN. All else is unchanged.
 */
void text_print(FILE *stream, const char *text);
void text_print_bytes(FILE *stream, const char *text, size_t size);
/* How many of the first bytes would come out unchanged. Async-signal-safe. */
size_t text_safe_prefix(const char *text, size_t size);
/* What text_print() would print, as a string to free(). */
char *text_escape(const char *text) NEVER_NULL;
/* A copy to free(), in which bytes that are not UTF-8 are \xNN; NULL if there are none. */
char *text_repair(const char *text, size_t size);

/* A result lives to the end of the full expression: printf("%s", text_size(bytes).text). */
struct figure {
    char text[32];
};

struct figure text_count(u64 count); /* 3,012,345 */
struct figure text_size(u64 bytes);  /* 512 B, 2.60 MB, 65.2 MB, 277 GB: powers of 1000 */
struct figure text_duration(u64 ns); /* 850 ns, 12.3 us, 150 ms, 1.25 s, 2 min 5 s, 3 h 20 min */

/* "s" unless the count is 1. */
static inline const char *text_plural(u64 count)
{
    return count == 1 ? "" : "s";
}
