/*
 * Makes up the sections of a file that has no section headers, from the tables that its dynamic loader would
 * read. The rest of this folder can then look for sections by name in any file.
 */
#pragma once

#include "elf/file.h"

/*
 * Gives the file whichever of .dynsym, .dynstr, .got.plt, .eh_frame and its relocation tables can be found.
 * It must be little-endian and have its segments read. The addresses are those of PT_DYNAMIC and
 * PT_GNU_EH_FRAME, or 0.
 */
void elf_dynamic_make_sections(struct elf_file *file, u64 dynamic_address, u64 eh_frame_header_address);
