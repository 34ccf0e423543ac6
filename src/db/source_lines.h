/* Numbering source lines, and their tables. For the main thread. */
#pragma once

#include "db/writer.h"
#include "image/source.h"

struct source_names {
    struct hash_set set;
    VEC(const char *) list; /* id N is at index N - 1 */
};

/* Zero is an empty one. */
struct source_lines {
    struct source_names files, functions;
    struct hash_set set;
    VEC(const struct numbered_line *) list;
    struct arena arena;
};

/* 0 if nothing is known of the line. The line need not last. */
u32 source_lines_number(struct source_lines *lines, struct source_line *line);
/* Also frees them. */
void source_lines_write(struct source_lines *lines, struct writer *writer);
