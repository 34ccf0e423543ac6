#include "support/timeline_elf.h"

#include "support/timeline_scene.h"

struct writer {
    perf_bytes file, names;
    VEC(Elf64_Shdr) sections;
    VEC(Elf64_Phdr) segments;
};

static u32 add_name(struct writer *writer, const char *name)
{
    u32 offset = (u32)writer->names.count;
    perf_put(&writer->names, name, strlen(name) + 1);
    return offset;
}

static void pad_to_multiple(perf_bytes *bytes, size_t unit)
{
    while (bytes->count % unit)
        VEC_PUSH(bytes, 0);
}

/* Ends the section that began at `offset`. */
static void add_section(struct writer *writer, const char *name, size_t offset, Elf64_Shdr header)
{
    header.sh_name = name ? add_name(writer, name) : 0;
    header.sh_offset = offset;
    header.sh_size = writer->file.count - offset;
    VEC_PUSH(&writer->sections, header);
    pad_to_multiple(&writer->file, 8);
}

static void add_code(struct writer *writer, const struct toy_elf *toy)
{
    for (size_t i = 0; i < COUNT_OF(toy->sections) && toy->sections[i].name; i++) {
        u64 address = toy->sections[i].address, size = strlen(toy->sections[i].text);
        pad_to_multiple(&writer->file, TOY_OFFSET(0));
        perf_put(&writer->file, toy->sections[i].text, size);
        add_section(writer, toy->sections[i].name, TOY_OFFSET(i),
                    (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                                 .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                 .sh_addr = address,
                                 .sh_addralign = 16});
        if (toy->type != ET_REL)
            VEC_PUSH(&writer->segments,
                     (Elf64_Phdr){PT_LOAD, PF_R | PF_X, TOY_OFFSET(i), address, address, size, size, 1});
    }
}

static void add_symbols(struct writer *writer, const struct toy_elf *toy)
{
    size_t start = writer->file.count;
    u32 index = (u32)writer->sections.count;
    perf_put(&writer->file, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
    for (size_t i = 0; i < COUNT_OF(toy->symbols) && toy->symbols[i].name; i++) {
        int section = toy->symbols[i].section;
        Elf64_Sym symbol = {
            .st_name = add_name(writer, toy->symbols[i].name),
            .st_info = ELF64_ST_INFO(STB_GLOBAL, toy->symbols[i].size ? STT_FUNC : STT_NOTYPE),
            .st_shndx = (u16)section,
            .st_value = section ? toy->sections[section - 1].address + toy->symbols[i].offset : 0,
            .st_size = toy->symbols[i].size,
        };
        perf_put(&writer->file, &symbol, sizeof symbol);
    }
    add_section(writer, ".symtab", start,
                (Elf64_Shdr){.sh_type = SHT_SYMTAB, .sh_link = index + 2, .sh_entsize = sizeof(Elf64_Sym)});

    start = writer->file.count;
    for (size_t i = 0; i < COUNT_OF(toy->relocations) && toy->relocations[i].symbol; i++)
        perf_put(&writer->file,
                 PERF_WORDS(toy->relocations[i].offset,
                            ELF64_R_INFO(toy->relocations[i].symbol, R_X86_64_PLT32), (u64)-4));
    add_section(writer, ".rela.text", start,
                (Elf64_Shdr){.sh_type = SHT_RELA, .sh_link = index, .sh_info = 1});
}

static void add_build_id(struct writer *writer, const u8 *build_id)
{
    size_t start = writer->file.count;
    perf_put(&writer->file, (const u32[]){4, 20, NT_GNU_BUILD_ID}, 12);
    perf_put(&writer->file, "GNU", 4);
    perf_put(&writer->file, build_id, 20);
    add_section(writer, ".note.gnu.build-id", start, (Elf64_Shdr){.sh_type = SHT_NOTE, .sh_addralign = 4});
}

perf_bytes toy_elf_bytes(const struct toy_elf *toy)
{
    struct writer writer = {0};
    perf_put(&writer.file, &(Elf64_Ehdr){0}, sizeof(Elf64_Ehdr));
    VEC_PUSH(&writer.sections, (Elf64_Shdr){.sh_name = add_name(&writer, "")});
    add_code(&writer, toy);
    if (toy->build_id)
        add_build_id(&writer, toy->build_id);
    if (toy->symbols[0].name)
        add_symbols(&writer, toy);
    size_t start = writer.file.count;
    perf_put(&writer.file, writer.names.items, writer.names.count);
    add_section(&writer, NULL, start, (Elf64_Shdr){.sh_type = SHT_STRTAB});

    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = toy->type,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof header,
        .e_phoff = writer.segments.count ? sizeof header : 0,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (u16)writer.segments.count,
    };
    if (toy->type != ET_CORE) {
        header.e_shoff = writer.file.count;
        header.e_shentsize = sizeof(Elf64_Shdr);
        header.e_shnum = (u16)writer.sections.count;
        header.e_shstrndx = header.e_shnum - 1;
        perf_put(&writer.file, writer.sections.items, writer.sections.count * sizeof(Elf64_Shdr));
    }
    memcpy(writer.file.items, &header, sizeof header);
    if (writer.segments.count)
        memcpy(writer.file.items + sizeof header, writer.segments.items,
               writer.segments.count * sizeof(Elf64_Phdr));
    VEC_FREE(&writer.names);
    VEC_FREE(&writer.sections);
    VEC_FREE(&writer.segments);
    return writer.file;
}

void toy_elf_write(const char *path, const struct toy_elf *toy)
{
    perf_bytes bytes = toy_elf_bytes(toy);
    scene_write(path, bytes.items, bytes.count);
    VEC_FREE(&bytes);
}
