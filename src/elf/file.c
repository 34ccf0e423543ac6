#include "elf/file.h"

#include "base/sorted.h"

bool elf_file_is_x86(const struct elf_file *file)
{
    return !file->is_big_endian && (file->machine == EM_X86_64 || file->machine == EM_386);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (strcmp(file->sections[i].name, name) == 0)
            return &file->sections[i];
    return NULL;
}

const struct elf_segment *elf_file_segment_at(const struct elf_file *file, u64 address)
{
    size_t before = COUNT_UP_TO(file->segments, file->segment_count, address, address);
    const struct elf_segment *segment = before ? &file->segments[before - 1] : NULL;
    return segment && address - segment->address < segment->memory_size ? segment : NULL;
}

bool elf_file_offset_of(const struct elf_file *file, u64 address, u64 *offset)
{
    if (file->type == ET_REL) {
        *offset = address;
        return true;
    }
    const struct elf_segment *segment = elf_file_segment_at(file, address);
    if (!segment || address - segment->address >= segment->whole_size)
        return false;
    *offset = segment->offset + (address - segment->address);
    return true;
}

bool elf_file_address_of(const struct elf_file *file, u64 offset, u64 *address)
{
    if (file->type == ET_REL) {
        *address = offset;
        return true;
    }
    for (size_t i = 0; i < file->segment_count; i++) {
        const struct elf_segment *segment = &file->segments[i];
        if (offset - segment->offset < segment->whole_size) {
            *address = segment->address + (offset - segment->offset);
            return true;
        }
    }
    return false;
}

struct cursor elf_file_cursor_at(const struct elf_file *file, u64 address)
{
    const struct elf_segment *segment = elf_file_segment_at(file, address);
    if (!segment || address - segment->address >= segment->file_size)
        return (struct cursor){.failed = true};
    u64 within = address - segment->address;
    return cursor_over(file->bytes + segment->offset + within, segment->file_size - within);
}

bool elf_symbol_read(const struct elf_symbol_data *table, u64 index, GElf_Sym *symbol, const char **name)
{
    if (index >= table->count || !gelf_getsym(table->symbols, (int)index, symbol))
        return false;
    *name = symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
    return true;
}
