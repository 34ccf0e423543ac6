#include "elf/dynamic.h"

#include "base/memory.h"
#include "elf/eh_pointer.h"

/* Both follow from the calls of add_section() in elf_dynamic_make_sections(). */
enum { DYNSTR_INDEX = 1, MOST_SECTIONS = 8 };

struct dynamic_tags {
    u64 values[DT_JMPREL + 1]; /* by tag; 0 if absent */
    u64 gnu_hash;
};

static struct dynamic_tags read_tags(const struct elf_file *file, u64 address)
{
    struct dynamic_tags tags = {0};
    struct cursor cursor = elf_file_cursor_at(file, address);
    for (u64 tag; address && (tag = cursor_elf_word(&cursor, file->bits)) != DT_NULL;) {
        u64 value = cursor_elf_word(&cursor, file->bits);
        if (tag < COUNT_OF(tags.values))
            tags.values[tag] = value;
        else if (tag == DT_GNU_HASH)
            tags.gnu_hash = value;
    }
    return tags;
}

/*
 * No tag gives the number of dynamic symbols, and a GNU hash table only implies it. Each bucket holds the
 * first symbol of a chain, and a set low bit marks a chain's end. The last symbol ends the chain that starts
 * last.
 */
static u64 count_by_gnu_hash(const struct elf_file *file, u64 address)
{
    struct cursor cursor = elf_file_cursor_at(file, address);
    u32 bucket_count = cursor_u32(&cursor), first_hashed = cursor_u32(&cursor);
    u64 filter_words = cursor_u32(&cursor);
    cursor_bytes(&cursor, sizeof(u32) + filter_words * file->bits / 8);
    u64 last = 0;
    for (u32 i = 0; i < bucket_count && !cursor.failed; i++)
        last = max_u64(last, cursor_u32(&cursor));
    if (last < first_hashed)
        return first_hashed;
    cursor_bytes(&cursor, (last - first_hashed) * sizeof(u32));
    while (!(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return cursor.failed ? 0 : last + 1;
}

static u64 count_symbols(const struct elf_file *file, const struct dynamic_tags *tags)
{
    if (tags->values[DT_HASH]) {
        struct cursor cursor = elf_file_cursor_at(file, tags->values[DT_HASH] + sizeof(u32));
        return cursor_u32(&cursor);
    }
    return tags->gnu_hash ? count_by_gnu_hash(file, tags->gnu_hash) : 0;
}

/* The address of .eh_frame, from .eh_frame_hdr; 0 if that is damaged. */
static u64 find_eh_frame(const struct elf_file *file, u64 header_address)
{
    struct eh_reader reader = {elf_file_cursor_at(file, header_address), header_address, file->bits};
    u8 version = cursor_u8(&reader.cursor), encoding = cursor_u8(&reader.cursor);
    cursor_bytes(&reader.cursor, 2);
    u64 address = eh_read_pointer(&reader, encoding);
    return version == 1 && !reader.cursor.failed ? address : 0;
}

/*
 * The size is limited to what the segment holds. A section that is absent becomes a nameless empty one, so
 * that the indexes of the others stay fixed.
 */
static void add_section(struct elf_file *file, const char *name, u32 type, u64 address, u64 size)
{
    struct cursor cursor = elf_file_cursor_at(file, address);
    struct elf_section *section = &file->sections[file->section_count++];
    *section = (struct elf_section){.name = ""};
    if (address && !cursor.failed)
        *section = (struct elf_section){
            .name = name,
            .type = type,
            .link = DYNSTR_INDEX,
            .flags = SHF_ALLOC,
            .address = address,
            .offset = (u64)(cursor.start - file->bytes),
            .size = min_u64(size, cursor.size),
            .bytes = cursor.start,
        };
}

void elf_dynamic_make_sections(struct elf_file *file, u64 dynamic_address, u64 eh_frame_header_address)
{
    struct dynamic_tags tags = read_tags(file, dynamic_address);
    const u64 *values = tags.values;
    file->sections = mem_alloc(MOST_SECTIONS, sizeof *file->sections);
    add_section(file, "", SHT_NULL, 0, 0);
    add_section(file, ".dynstr", SHT_STRTAB, values[DT_STRTAB], values[DT_STRSZ]);
    add_section(file, ".dynsym", SHT_DYNSYM, values[DT_SYMTAB],
                count_symbols(file, &tags) * values[DT_SYMENT]);
    add_section(file, ".rela.dyn", SHT_RELA, values[DT_RELA], values[DT_RELASZ]);
    add_section(file, ".rel.dyn", SHT_REL, values[DT_REL], values[DT_RELSZ]);
    if (values[DT_PLTREL] == DT_REL)
        add_section(file, ".rel.plt", SHT_REL, values[DT_JMPREL], values[DT_PLTRELSZ]);
    else
        add_section(file, ".rela.plt", SHT_RELA, values[DT_JMPREL], values[DT_PLTRELSZ]);
    add_section(file, ".got.plt", SHT_PROGBITS, values[DT_PLTGOT], 0);
    add_section(file, ".eh_frame", SHT_PROGBITS, find_eh_frame(file, eh_frame_header_address), UINT64_MAX);
}
