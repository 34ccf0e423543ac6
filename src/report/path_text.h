/*
 * The text of a cell that names functions: one, perhaps after spaces, or a call path such as "main > serve >
 * read". It is valid UTF-8.
 */
#pragma once

#include "report/brief_names.h"

void path_text_add_names(struct brief_names *names, const char *text);
/* Once they are settled: the same with brief names, to free(). */
char *path_text_make_brief(const struct brief_names *names, const char *text);

/*
 * Makes it at most `width` cells of a terminal wide, in place, with "..." for the unnamed functions of
 * libraries, then for the middle of a path, and failing that of a name. The inner end of a path tells more,
 * so more of that is kept.
 */
void path_text_cut(char *text, size_t width);

/* In cells of a terminal, in a UTF-8 locale. */
size_t text_width(struct text text);
