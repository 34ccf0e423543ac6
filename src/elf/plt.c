#include "elf/plt.h"

#include "base/vec.h"
#include "x86/instruction.h"

/* An entry has 16 bytes, or 8 if it is only a jump. A longer function name is shortened to LONGEST_NAME. */
enum { SHORT_ENTRY_SIZE = 8, ENTRY_SIZE = 16, LONGEST_NAME = 4096 };

struct relocation {
    u64 slot, addend;
    u32 type, symbol;
};

struct plt_namer {
    struct symbol_sink sink;
    const struct elf_file *file;
    struct ifunc_names ifuncs;
    struct arena *arena;
    const struct elf_section *lazy_relocations;
    VEC(struct relocation) by_slot;
    u64 got; /* what %ebx holds in 32-bit position-independent code */
    /*
     * Budgets in proportion to the file's size. In a damaged file many entries could copy one long name, or
     * many ranges cover the same code.
     */
    u64 name_bytes_left, code_bytes_left;
};

/*
 * What the code of one entry does: it jumps through a slot, pushes its relocation's index for the lazy
 * binder, or both. The header pushes GOT[1] instead.
 */
struct entry {
    bool is_header, has_slot, has_index;
    u64 slot;
    u32 index;
    size_t jump_end; /* where the jump through the slot ends, within the entry */
};

static size_t relocation_size(const struct elf_file *file, const struct elf_section *section)
{
    return (size_t)(section->type == SHT_RELA ? 3 : 2) * file->bits / 8;
}

static bool read_relocation(const struct elf_file *file, const struct elf_section *section, u64 at,
                            struct relocation *relocation)
{
    struct cursor cursor = elf_section_cursor(section);
    cursor_seek(&cursor, at);
    relocation->slot = cursor_elf_word(&cursor, file->bits);
    u64 info = cursor_elf_word(&cursor, file->bits);
    relocation->symbol = (u32)(file->bits == 64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
    relocation->type = (u32)(file->bits == 64 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
    /* Without an addend in the relocation, the slot itself holds it. */
    struct cursor addend = section->type == SHT_RELA ? cursor : elf_file_cursor_at(file, relocation->slot);
    relocation->addend = cursor_elf_word(&addend, file->bits);
    return !cursor.failed;
}

static bool is_indirect(const struct elf_file *file, const struct relocation *relocation)
{
    return relocation->type == (file->machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
}

static const struct elf_section *add_relocations(struct plt_namer *namer, const char *name)
{
    const struct elf_file *file = namer->file;
    const struct elf_section *section = elf_file_section(file, name);
    struct relocation relocation;
    /* i386 has the same numbers as x86-64 for JUMP_SLOT and GLOB_DAT. */
    for (u64 at = 0; section && read_relocation(file, section, at, &relocation);
         at += relocation_size(file, section))
        if (relocation.type == R_X86_64_JUMP_SLOT || relocation.type == R_X86_64_GLOB_DAT ||
            is_indirect(file, &relocation))
            VEC_PUSH(&namer->by_slot, relocation);
    return section;
}

static int compare_slots(const void *a, const void *b)
{
    return compare_u64(((const struct relocation *)a)->slot, ((const struct relocation *)b)->slot);
}

struct plt_namer *plt_namer_open(struct symbol_sink sink, const struct elf_file *file,
                                 struct ifunc_names ifuncs, struct arena *arena)
{
    struct plt_namer *namer = mem_alloc(1, sizeof *namer);
    *namer = (struct plt_namer){.sink = sink, .file = file, .ifuncs = ifuncs, .arena = arena};
    namer->name_bytes_left = 4 * (u64)file->size;
    namer->code_bytes_left = file->size;
    bool is_386 = file->machine == EM_386;
    namer->lazy_relocations = add_relocations(namer, is_386 ? ".rel.plt" : ".rela.plt");
    add_relocations(namer, is_386 ? ".rel.dyn" : ".rela.dyn");
    add_relocations(namer, is_386 ? ".rel.iplt" : ".rela.iplt");
    VEC_SORT(&namer->by_slot, compare_slots);

    const struct elf_section *got = elf_file_section(file, ".got.plt");
    got = got ? got : elf_file_section(file, ".got");
    namer->got = got ? got->address : 0;
    return namer;
}

void plt_namer_close(struct plt_namer *namer)
{
    VEC_FREE(&namer->by_slot);
    free(namer);
}

/*
 * Notes what one instruction does. `code` begins after any BND prefix, and `end` is the next one's address.
 */
static void read_instruction(const struct plt_namer *namer, const u8 *code, size_t size, u64 end,
                             struct entry *entry)
{
    if (size == 5 && code[0] == 0x68) { /* push $index */
        entry->has_index = true;
        entry->index = load_u32(code + 1);
    } else if (size == 6 && code[0] == 0xff && (code[1] == 0x35 || code[1] == 0xb3)) { /* push GOT[1] */
        entry->is_header = true;
    } else if (size == 6 && code[0] == 0xff && (code[1] == 0x25 || code[1] == 0xa3)) { /* jmp *slot */
        u64 displacement = (u64)(i32)load_u32(code + 2);
        entry->has_slot = true;
        entry->slot = namer->file->machine == EM_386
                          ? (u32)(displacement + (code[1] == 0xa3 ? namer->got : 0))
                          : end + displacement;
    }
}

static struct entry read_entry(const struct plt_namer *namer, const u8 *bytes, size_t size, u64 address)
{
    enum { BND_PREFIX = 0xf2 };
    struct entry entry = {0};
    struct x86_instruction instruction;
    unsigned bits = namer->file->machine == EM_386 ? 32 : 64;
    for (size_t at = 0; !entry.has_slot && x86_decode(bytes + at, size - at, bits, &instruction);) {
        size_t opcode_at = at + (bytes[at] == BND_PREFIX);
        at += instruction.length;
        read_instruction(namer, bytes + opcode_at, at - opcode_at, address + at, &entry);
        entry.jump_end = at;
    }
    return entry;
}

static const char *ifunc_name(const struct plt_namer *namer, u64 resolver_address)
{
    u64 offset;
    if (!elf_file_offset_of(namer->file, resolver_address, &offset))
        return "";
    return namer->ifuncs.name_at(namer->ifuncs.context, offset);
}

static bool find_relocation(const struct plt_namer *namer, const struct entry *entry,
                            struct relocation *relocation)
{
    if (entry->has_slot) {
        struct relocation key = {.slot = entry->slot};
        const struct relocation *found =
            namer->by_slot.count
                ? bsearch(&key, namer->by_slot.items, namer->by_slot.count, sizeof key, compare_slots)
                : NULL;
        if (found)
            *relocation = *found;
        return found;
    }
    const struct elf_section *section = namer->lazy_relocations;
    if (!entry->has_index || !section)
        return false;
    /* A 32-bit entry pushes the relocation's offset, not its number. */
    u64 scale = namer->file->machine == EM_386 ? 1 : relocation_size(namer->file, section);
    return read_relocation(namer->file, section, entry->index * scale, relocation);
}

/* Where the function has no name, the stub is named as objdump names it. */
static const char *name_stub(struct plt_namer *namer, const struct relocation *relocation)
{
    const char *function = "";
    GElf_Sym symbol;
    if (is_indirect(namer->file, relocation))
        function = ifunc_name(namer, relocation->addend);
    else
        elf_symbol_read(&namer->file->dynsym, relocation->symbol, &symbol, &function);
    size_t length = strnlen(function, LONGEST_NAME);
    if (!length || length > namer->name_bytes_left)
        return arena_printf(namer->arena, "*ABS*+0x%llx@plt", (unsigned long long)relocation->addend);
    namer->name_bytes_left -= length;
    char *name = arena_alloc(namer->arena, length + sizeof "@plt");
    memcpy(mempcpy(name, function, length), "@plt", sizeof "@plt");
    return name;
}

static void add_stub(const struct plt_namer *namer, const u8 *bytes, size_t size, const char *name)
{
    u64 start = (u64)(bytes - namer->file->bytes);
    namer->sink.add(
        namer->sink.context,
        &(struct symbol_entry){.start = start, .size = size, .name = name, .binding = BINDING_GLOBAL});
}

/*
 * An entry is short if its jump ends within 8 bytes and padding (NOP or INT3) fills the rest of them. A push
 * after the jump shows a full one, whatever its eighth byte is.
 */
static size_t entry_size_of(const struct entry *entry, const u8 *bytes, size_t size)
{
    bool is_short = size >= SHORT_ENTRY_SIZE && entry->has_slot && !entry->is_header &&
                    entry->jump_end < SHORT_ENTRY_SIZE &&
                    (bytes[SHORT_ENTRY_SIZE - 1] == 0x90 || bytes[SHORT_ENTRY_SIZE - 1] == 0xcc) &&
                    bytes[entry->jump_end] != 0x68;
    return is_short ? SHORT_ENTRY_SIZE : min_u64(size, ENTRY_SIZE);
}

static void name_entries(struct plt_namer *namer, struct cursor code, u64 address)
{
    if (code.size > namer->code_bytes_left)
        return;
    namer->code_bytes_left -= code.size;
    while (cursor_left(&code)) {
        const u8 *bytes = code.start + code.at;
        size_t left = cursor_left(&code);
        struct entry entry = read_entry(namer, bytes, min_u64(left, ENTRY_SIZE), address + code.at);
        size_t size = entry_size_of(&entry, bytes, left);
        struct relocation relocation;
        if (entry.is_header)
            add_stub(namer, bytes, size, ".plt");
        else
            add_stub(namer, bytes, size,
                     find_relocation(namer, &entry, &relocation) ? name_stub(namer, &relocation) : "@plt");
        cursor_bytes(&code, size);
    }
}

void plt_name_sections(struct plt_namer *namer)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.bnd", ".plt.got", ".iplt"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct elf_section *section = elf_file_section(namer->file, names[i]);
        if (section)
            name_entries(namer, elf_section_cursor(section), section->address);
    }
}

void plt_name_if_found(struct plt_namer *namer, u64 address, u64 size)
{
    struct cursor rest = elf_file_cursor_at(namer->file, address), code = cursor_slice(&rest, size);
    if (code.failed || size % SHORT_ENTRY_SIZE)
        return;
    struct entry first = read_entry(namer, code.start, min_u64(size, ENTRY_SIZE), address);
    struct relocation relocation;
    if (first.has_slot && (first.is_header || find_relocation(namer, &first, &relocation)))
        name_entries(namer, code, address);
}
