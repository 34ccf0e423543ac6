/*
 * Telling valid and printable UTF-8 from other bytes. Nothing here allocates or locks, so fatal() can use it
 * when memory has run out, and in a signal handler.
 */
#pragma once

#include "base/types.h"

/*
 * Returns the length of the character that `text` begins with, or 0 if it is invalid or incomplete. `size` is
 * at least 1.
 */
size_t utf8_decode(const char *text, size_t size, u32 *character);

/*
 * How many of the first bytes are safe to show on a terminal: valid, and no control character. Those are C0
 * (with newline and tab), DEL, C1, and the characters that break a line or change the direction of text.
 */
size_t utf8_printable_prefix(const char *text, size_t size);
