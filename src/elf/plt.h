/*
 * Names for the stubs in the PLTs of an x86 file: "puts@plt" for each entry and for its lazy part, ".plt" for
 * the header. An entry is known by its code and the relocation of the slot it jumps through, not by its
 * number, so the layouts of all common linkers work.
 */
#pragma once

#include "base/memory.h"
#include "elf/file.h"
#include "elf/symbol_entry.h"

/*
 * The slot of an indirect function (IFUNC) has no symbol, only the address of the resolver that picks its
 * code. `name_at` gives the name of the indirect function whose resolver is at a file offset, or "".
 */
struct ifunc_names {
    const char *(*name_at)(void *context, u64 offset);
    void *context;
};

/* The stubs go to `sink`, at their file offsets, and their names into `arena`. */
struct plt_namer *plt_namer_open(struct symbol_sink sink, const struct elf_file *file,
                                 struct ifunc_names ifuncs, struct arena *arena);
void plt_namer_close(struct plt_namer *namer);

void plt_name_sections(struct plt_namer *namer);

/* For a file without section headers: names the entries of a function of .eh_frame, if it is a PLT. */
void plt_name_if_found(struct plt_namer *namer, u64 address, u64 size);
