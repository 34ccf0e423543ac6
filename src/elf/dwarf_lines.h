/* The lines and inlined functions of a set of addresses, from the compilation units that hold them. */
#pragma once

#include "base/memory.h"
#include "elf/dwarf_sections.h"
#include "elf/source_line.h"

struct line_request {
    u64 address;
    struct source_line *line; /* comes zeroed, and stays so if nothing is known */
    u64 unit;                 /* 0 on entry */
};

/* Reorders the requests. `dwarf_size`, in bytes, bounds the work that damaged DWARF can cause. */
void dwarf_lines_find(Dwarf *dwarf, u64 dwarf_size, struct line_request *requests, size_t count,
                      struct arena *arena);
