/*
 * Gives ids to source lines, and to the names of their files and functions, and writes those three tables.
 * Equal lines get one id, in order of first use. For the main thread.
 */
#pragma once

#include "db/writer.h"
#include "elf/source_line.h"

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

/*
 * 0 if nothing is known of the line, which need not last. `callers` remembers the ids of the lines that
 * others are inlined at, by address, so it must not outlast those.
 */
u32 source_lines_number(struct source_lines *lines, const struct source_line *line, struct id_map *callers);
/* Also frees them. */
void source_lines_write(struct source_lines *lines, struct writer *writer);
