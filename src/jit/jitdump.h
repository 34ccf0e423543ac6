/*
 * Parses a jitdump: the file in which a runtime logs each function that it generates, with its code, name,
 * source lines, address and time. Every offset and size in the result lies within the file.
 */
#pragma once

#include "base/problem.h"

/* Offsets are in the dump, and strings point into it. */
struct jit_function {
    u64 offset, size;
    const char *name;
};

/* A function's arrival at an address, newly made ("load") or moved there. */
struct jit_placement {
    u64 time; /* on the dump's clock */
    u64 address, size, offset;
};

/* The source line of the code from `offset` up to the next such entry, or to the end of the function. */
struct jit_line {
    u64 offset;
    const char *file;
    u32 line, order; /* `order` is its place in its record: of two at one offset, the later wins */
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
