/*
 * Names the stubs in the PLTs of an x86 file, which have no symbols: "puts@plt" for each entry and for the
 * code that binds it lazily, ".plt" for the header. An entry is known by its code and by the relocation of
 * the GOT slot that it jumps through, not by its position, so the layouts of all common linkers work.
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

/* Names the entries of every section that is called like a PLT. */
void plt_name_sections(struct plt_namer *namer);

/*
 * For a file without section headers, where only .eh_frame shows that a range is code of its own: names the
 * entries in that range, if it begins like a PLT.
 */
void plt_name_if_found(struct plt_namer *namer, u64 address, u64 size);
