/* Stand-ins for the sections of a file that has no section headers, from what its loader would read. */
#pragma once

#include "elf/file.h"

/*
 * Gives a little-endian file, whose segments are read, those of .dynsym, .dynstr, .got.plt, .eh_frame and its
 * relocation tables that can be found. The addresses are those of PT_DYNAMIC and PT_GNU_EH_FRAME, or 0.
 */
void elf_dynamic_make_sections(struct elf_file *file, u64 dynamic_address, u64 eh_frame_header_address);
