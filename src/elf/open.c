#include "elf/open.h"

#include "base/memory.h"
#include "elf/decompress.h"
#include "elf/dynamic.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

/* Notes may overlap, so without a limit a small file could make the search for its build-id long. */
enum { MOST_NOTE_AREAS = 16 };

/* What is learnt on the way through the headers, and needed only while the file is being opened. */
struct extras {
    u64 dynamic_address, eh_frame_header_address, page_size;
    unsigned note_areas;
};

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

/*
 * Ends the program if a libelf call failed for lack of memory, which must not pass for a damaged file. libelf
 * does not publish its error numbers, but malloc() leaves errno set.
 */
static void *unless_exhausted(void *result)
{
    if (!result)
        mem_check_errno();
    return result;
}

static const u8 *bytes_at(const struct elf_file *file, u64 offset, u64 size)
{
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

static Elf_Data *data_at(const struct elf_file *file, u64 offset, u64 size, Elf_Type type)
{
    if (!size || !bytes_at(file, offset, size))
        return NULL;
    return unless_exhausted(elf_getdata_rawchunk(file->elf, (i64)offset, size, type));
}

/* Looks for the build-id, unless it is known already. */
static void read_notes(struct elf_file *file, struct extras *extras, u64 offset, u64 size, u64 alignment)
{
    if (file->build_id.size || extras->note_areas++ >= MOST_NOTE_AREAS)
        return;
    Elf_Data *data = data_at(file, offset, size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t at = 0, name_at, value_at;
    while (data && !file->build_id.size && (at = gelf_getnote(data, at, &note, &name_at, &value_at))) {
        const u8 *bytes = data->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && memcmp(bytes + name_at, "GNU", 4) == 0)
            file->build_id = build_id_from(bytes + value_at, note.n_descsz);
    }
}

/* The size up to the last NUL, so that any offset below it is a whole string. */
static size_t terminated_size(const struct elf_section *strings)
{
    const u8 *last = strings->bytes ? memrchr(strings->bytes, 0, strings->size) : NULL;
    return last ? (size_t)(last - strings->bytes) + 1 : 0;
}

static struct elf_section read_section(const struct elf_file *file, size_t index, u32 *name_at)
{
    GElf_Shdr header;
    if (!unless_exhausted(gelf_getshdr(elf_getscn(file->elf, index), &header)))
        header = (GElf_Shdr){0};
    *name_at = header.sh_name;
    return (struct elf_section){
        .name = "",
        .type = header.sh_type,
        .link = header.sh_link,
        .info = header.sh_info,
        .flags = header.sh_flags,
        .address = header.sh_addr,
        .offset = header.sh_offset,
        .size = header.sh_size,
        .alignment = header.sh_addralign,
        .bytes = header.sh_type == SHT_NOBITS ? NULL : bytes_at(file, header.sh_offset, header.sh_size),
    };
}

static void read_sections(struct elf_file *file, struct extras *extras)
{
    size_t count, names_index;
    if (elf_getshdrnum(file->elf, &count) != 0 || count < 2)
        return;
    if (elf_getshdrstrndx(file->elf, &names_index) != 0)
        names_index = 0;
    u32 name_at;
    struct elf_section names = read_section(file, names_index, &name_at);
    size_t names_size = terminated_size(&names);

    file->has_section_headers = true;
    file->sections = mem_alloc(count, sizeof *file->sections);
    file->section_count = count;
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = &file->sections[i];
        *section = read_section(file, i, &name_at);
        if (name_at < names_size)
            section->name = (const char *)names.bytes + name_at;
        if (section->type == SHT_NOTE)
            read_notes(file, extras, section->offset, section->size, section->alignment);
    }
}

static int compare_segments(const void *a, const void *b)
{
    return compare_u64(((const struct elf_segment *)a)->address, ((const struct elf_segment *)b)->address);
}

static void add_segment(struct elf_file *file, const GElf_Phdr *header)
{
    u64 held = header->p_offset < file->size ? min_u64(header->p_filesz, file->size - header->p_offset) : 0;
    file->is_truncated |= held < header->p_filesz;
    file->segments[file->segment_count++] = (struct elf_segment){
        .address = header->p_vaddr,
        .memory_size = max_u64(header->p_memsz, header->p_filesz),
        .offset = header->p_offset,
        .file_size = held,
        .whole_size = header->p_filesz,
        .is_executable = header->p_flags & PF_X,
    };
}

static void read_segments(struct elf_file *file, struct extras *extras)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0 || !count || count > file->size / sizeof(Elf32_Phdr))
        return;
    file->segments = mem_alloc(count, sizeof *file->segments);
    GElf_Phdr header;
    for (size_t i = 0; i < count && unless_exhausted(gelf_getphdr(file->elf, (int)i, &header)); i++) {
        if (header.p_type == PT_LOAD && (header.p_memsz || header.p_filesz)) {
            add_segment(file, &header);
            if (header.p_flags & PF_X)
                extras->page_size = header.p_align;
        } else if (header.p_type == PT_NOTE) {
            read_notes(file, extras, header.p_offset, header.p_filesz, header.p_align);
        } else if (header.p_type == PT_DYNAMIC) {
            extras->dynamic_address = header.p_vaddr;
        } else if (header.p_type == PT_GNU_EH_FRAME) {
            extras->eh_frame_header_address = header.p_vaddr;
        }
    }
    qsort(file->segments, file->segment_count, sizeof *file->segments, compare_segments);
}

/* A debug file keeps the headers of the program's code sections, but none of their bytes. */
static bool is_debug_only(const struct elf_file *file)
{
    bool has_text = false;
    for (size_t i = 0; i < file->section_count; i++) {
        if (!(file->sections[i].flags & SHF_EXECINSTR))
            continue;
        if (file->sections[i].type != SHT_NOBITS)
            return false;
        has_text = true;
    }
    return has_text;
}

/*
 * A debug file's program headers no longer say where the segments were in the program, yet mappings refer to
 * those offsets. They can be worked out: linkers put each segment at the first free offset that agrees with
 * its address modulo the page size. A segment is taken to be as large in the file as in memory, which is
 * wrong only from the one with .bss on, and that follows the code.
 */
static void restore_segment_offsets(struct elf_file *file, u64 page_size)
{
    u64 free_offset = 0;
    for (size_t i = 0; i < file->segment_count; i++) {
        struct elf_segment *segment = &file->segments[i];
        if (segment->whole_size < segment->memory_size) {
            segment->offset = free_offset + ((segment->address - free_offset) & (max_u64(page_size, 1) - 1));
            segment->whole_size = segment->memory_size;
        }
        segment->file_size = 0;
        free_offset = segment->offset + segment->whole_size;
    }
    file->is_truncated = false;
}

static struct elf_symbol_data read_symbol_data(const struct elf_file *file, u32 type)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        if (section->type != type || section->link >= file->section_count)
            continue;
        const struct elf_section *names = &file->sections[section->link];
        size_t entry_size = file->bits == 64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
        size_t count = min_u64(section->size / entry_size, INT_MAX);
        Elf_Data *data = data_at(file, section->offset, count * entry_size, ELF_T_SYM);
        if (data)
            return (struct elf_symbol_data){data, count, (const char *)names->bytes, terminated_size(names)};
    }
    return (struct elf_symbol_data){0};
}

static bool read_headers(struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    errno = 0;
    if (file->size < sizeof(Elf32_Ehdr) || memcmp(file->bytes, ELFMAG, SELFMAG) != 0)
        return false;
    /* libelf writes to the bytes only when asked to change the file. */
    file->elf = unless_exhausted(elf_memory((char *)file->bytes, file->size));
    GElf_Ehdr header;
    if (!file->elf || !gelf_getehdr(file->elf, &header))
        return false;
    file->type = header.e_type;
    file->machine = header.e_machine;
    file->bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;

    struct extras extras = {0};
    read_sections(file, &extras);
    read_segments(file, &extras);
    if (is_debug_only(file))
        restore_segment_offsets(file, extras.page_size);
    else
        file->has_code = elf_file_is_x86(file);
    if (!file->has_section_headers && !file->is_big_endian)
        elf_dynamic_make_sections(file, extras.dynamic_address, extras.eh_frame_header_address);
    file->symtab = read_symbol_data(file, SHT_SYMTAB);
    file->dynsym = read_symbol_data(file, SHT_DYNSYM);
    return true;
}

static bool unpack_file(struct elf_file *file)
{
    enum packing packing = packing_of_file(file->bytes, file->size);
    if (packing == PACKING_NONE)
        return true;
    size_t size = 0;
    file->unpacked = decompress(packing, file->bytes, file->size, &size);
    file->bytes = file->unpacked;
    file->size = size;
    return file->unpacked;
}

struct elf_file *elf_file_open_memory(const u8 *bytes, size_t size, const char *name, struct error *error)
{
    struct elf_file *file = mem_alloc(1, sizeof *file);
    *file = (struct elf_file){.path = mem_strdup(name), .bytes = bytes, .size = size};
    bool is_unpacked = unpack_file(file);
    if (is_unpacked && read_headers(file))
        return file;
    elf_file_close(file);
    error_set(error, "%s: %s", name,
              is_unpacked ? "not an ELF file" : "damaged or oversized compressed data");
    errno = ENOEXEC;
    return NULL;
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
    struct mapped_file mapping;
    if (!file_map(&mapping, path, error))
        return NULL;
    struct elf_file *file = elf_file_open_memory(mapping.bytes, mapping.size, path, error);
    if (file && !file->unpacked)
        file->mapping = mapping;
    else
        file_unmap(&mapping);
    if (!file)
        errno = ENOEXEC;
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    file_unmap(&file->mapping);
    free(file->unpacked);
    free(file->segments);
    free(file->sections);
    free(file->path);
    free(file);
}
