/*
 * Reads text files that are lists, such as kallsyms, line by line and word by word. They may have been copied
 * between machines or edited, so a byte order mark, any line ending, blank lines, and tabs for spaces make no
 * difference, and a bad line costs only itself.
 */
#pragma once

#include "base/error.h"
#include "base/problem.h"
#include "base/text.h"

/*
 * Reads a whole regular file, even one in /proc, which cannot be mapped. Free the text with lines_release().
 * On failure errno tells the cause.
 */
bool lines_read_file(struct text *text, const char *path, struct error *error);
void lines_release(struct text *text);

/*
 * Gives `parse` each line that is not blank, without the spaces around it. All lines that it refuses, or that
 * hold a NUL, share one PROBLEM_BAD_FILE. Returns true if there were none.
 */
bool lines_parse(struct text text, const char *path, bool (*parse)(void *context, struct text line),
                 void *context, problem_list *problems);

/* Takes the first word, which is empty if the line is, and the spaces after it. */
struct text line_take_word(struct text *line);
/* The same for a word that is a 64-bit number: hexadecimal in any case, with or without 0x; or decimal. */
bool line_take_hex(struct text *line, u64 *value);
bool line_take_decimal(struct text *line, u64 *value);
