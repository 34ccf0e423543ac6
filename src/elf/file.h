/*
 * An ELF file as open.h has read it, and lookups in it. Its segments and sections were checked against its
 * size, so their bytes are safe to read. It never changes, so any thread may use it.
 *
 * An "address" here is one that the linker assigned, before the file is mapped anywhere.
 */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/file.h"

#include <gelf.h>

/* A PT_LOAD. */
struct elf_segment {
    u64 address, memory_size;
    u64 offset, file_size; /* the size is limited to what the file holds */
    u64 whole_size;        /* what `file_size` would be, were the file neither truncated nor a debug file */
    bool is_executable;
};

struct elf_section {
    const char *name;
    u32 type, link, info;
    u64 flags, address, offset, size, alignment;
    const u8 *bytes; /* NULL if the file does not hold them all */
};

/* A symbol table, as libelf reads it. Zero is an empty one. */
struct elf_symbol_data {
    Elf_Data *symbols;
    size_t count;
    const char *names; /* ends with a NUL, so any offset below `names_size` gives a whole string */
    size_t names_size;
};

struct elf_file {
    char *path;
    const u8 *bytes;
    size_t size;
    u16 type, machine; /* ET_..., EM_... */
    u8 bits;           /* of its class: 32 or 64 */
    bool is_big_endian;
    bool is_truncated; /* it ends before one of its segments does */
    bool has_code;     /* it is for x86, and not merely a debug file */
    struct build_id build_id;
    struct elf_segment *segments; /* by address */
    size_t segment_count;
    /* By index. A file without section headers has made-up ones; see dynamic.h. */
    struct elf_section *sections;
    size_t section_count;
    bool has_section_headers;
    struct elf_symbol_data symtab, dynsym;

    /* What elf_file_close() releases. */
    Elf *elf;
    struct mapped_file mapping;
    u8 *unpacked;
};

bool elf_file_is_x86(const struct elf_file *file);

/* NULL if there is none. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_segment *elf_file_segment_at(const struct elf_file *file, u64 address);

/*
 * Between link-time addresses and file offsets; false outside all segments. In a relocatable file, such as a
 * kernel module, the two are taken to be the same.
 */
bool elf_file_offset_of(const struct elf_file *file, u64 address, u64 *offset);
bool elf_file_address_of(const struct elf_file *file, u64 offset, u64 *address);

/* From an address to the end of its segment; a failed cursor if the file holds nothing there. */
struct cursor elf_file_cursor_at(const struct elf_file *file, u64 address);

/* False if there is no such symbol. One without a readable name has an empty one. */
bool elf_symbol_read(const struct elf_symbol_data *table, u64 index, GElf_Sym *symbol, const char **name);

/* Reads an address or size: 4 bytes in a 32-bit file, 8 in a 64-bit one. */
static inline u64 cursor_elf_word(struct cursor *cursor, unsigned bits)
{
    return bits == 64 ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* Empty if `section` is NULL or the file does not hold its bytes. */
static inline struct cursor elf_section_cursor(const struct elf_section *section)
{
    return section && section->bytes ? cursor_over(section->bytes, section->size) : cursor_over(NULL, 0);
}
