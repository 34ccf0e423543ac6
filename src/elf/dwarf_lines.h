/*
 * Finds the source lines and inlined functions of many addresses at once. Only the compilation units that
 * hold them are read, each once, and the work is bounded even if the DWARF is damaged.
 */
#pragma once

#include "base/memory.h"
#include "elf/dwarf_sections.h"
#include "elf/source_line.h"

struct line_request {
    u64 address;              /* as linked */
    struct source_line *line; /* the answer: zero on entry, and left so if nothing is known */
    u64 unit;                 /* 0 on entry; used for the offset of the compilation unit */
};

/*
 * Reorders the requests. `dwarf_size`, in bytes, sets the bound on the work. File names and the lines of
 * inlining calls are put in `arena`.
 */
void dwarf_lines_find(Dwarf *dwarf, u64 dwarf_size, struct line_request *requests, size_t count,
                      struct arena *arena);
