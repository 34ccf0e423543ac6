/* A jitdump file: the code that a runtime generated, with its names, lines, places and times. */
#pragma once

#include "base/problem.h"

/* Offsets are in the dump, and strings point into it. */
struct jit_function {
    u64 offset, size;
    const char *name;
};

/* Code arrives at an address, newly made or moved. */
struct jit_placement {
    u64 time; /* on the dump's clock */
    u64 address, size, offset;
};

/* It holds from `offset` up to the next line or the end of the function. */
struct jit_line {
    u64 offset;
    const char *file;
    u32 line, order;
};

struct jitdump {
    u8 bits;
    bool has_tsc_times; /* otherwise they are ns on a clock that the dump does not name */
    u64 header_time;
    VEC(struct jit_function) functions;   /* by offset */
    VEC(struct jit_placement) placements; /* in file order */
    VEC(struct jit_line) lines;           /* by offset */
};

/*
 * Fills in `dump` with all that is sound; damage makes a PROBLEM_BAD_FILE. Returns false if there is not even
 * a header. The bytes must outlive the dump.
 */
bool jitdump_parse(struct jitdump *dump, const u8 *bytes, size_t size, const char *path,
                   problem_list *problems);
void jitdump_free(struct jitdump *dump);

/* NULL if there is none. */
const struct jit_function *jitdump_function_at(const struct jitdump *dump, u64 offset);
const struct jit_line *jitdump_line_at(const struct jitdump *dump, u64 offset);
