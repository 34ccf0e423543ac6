/*
 * Opens an ELF file of any class and architecture, and reads its headers through libelf. Damage in a section
 * or segment costs only that one. A file packed with gzip, xz or zstd, as kernel modules often are, is
 * unpacked into memory first.
 */
#pragma once

#include "elf/file.h"

/* On failure errno is ENOEXEC if the file could be read but is no ELF file. */
struct elf_file *elf_file_open(const char *path, struct error *error);
/* The bytes must outlive the file, unless they are packed. */
struct elf_file *elf_file_open_memory(const u8 *bytes, size_t size, const char *name, struct error *error);
void elf_file_close(struct elf_file *file);
