/*
 * The DWARF sections that source lines need, inflated once and then shared by any number of libdw handles.
 * Left to itself libdw would inflate every section for each handle, and open other files by the names in
 * them.
 */
#pragma once

#include "elf/file.h"

#include <elfutils/libdw.h>

bool dwarf_is_in(const struct elf_file *file);

/*
 * The file must outlive the result. `layout` is the same file or the one it is a debug file of: if they are
 * relocatable, the addresses in the result are offsets in `layout`. A damaged section is left out.
 */
struct dwarf_sections *dwarf_sections_open(const struct elf_file *file, const struct elf_file *layout);
void dwarf_sections_close(struct dwarf_sections *sections);
u64 dwarf_sections_size(const struct dwarf_sections *sections);

/* For one thread. The strings that it yields, but for file names, live as long as the sections. */
struct dwarf_handle {
    Dwarf *dwarf; /* NULL if libdw refuses the sections */
    Elf *elf;
    void *headers;
};

struct dwarf_handle dwarf_handle_open(const struct dwarf_sections *sections);
void dwarf_handle_close(struct dwarf_handle *handle);
