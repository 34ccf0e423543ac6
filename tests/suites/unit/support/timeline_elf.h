/* Programs, kernels, kcore copies and modules, described by initializers. Their "code" is readable text. */
#pragma once

#include "support/perf_builder.h"

#include <elf.h>

/* The text of section n, from 0, is at this file offset. */
#define TOY_OFFSET(n) (0x1000 * ((n) + 1))

/* Each list ends at the first entry without a name. */
struct toy_elf {
    u16 type;
    const u8 *build_id; /* 20 bytes, or NULL */
    struct {
        const char *name;
        u64 address; /* of its segment, unless the type is ET_REL */
        const char *text;
    } sections[4];
    struct {
        const char *name;
        int section; /* from 1; 0 if it is undefined */
        u64 offset, size;
    } symbols[8];
    /* R_X86_64_PLT32 in the first section, with the addend of a branch. */
    struct {
        u64 offset;
        int symbol; /* from 1; 0 ends the list */
    } relocations[4];
};

perf_bytes toy_elf_bytes(const struct toy_elf *toy);
void toy_elf_write(const char *path, const struct toy_elf *toy);
