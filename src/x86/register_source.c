#include "x86/register_source.h"

#include "base/memory.h"

#include <capstone.h>

enum { REGISTER_COUNT = 16 };

struct register_reader {
    csh handle;
    cs_insn *instruction;
};

/* REGISTER_COUNT if it is no part of a general register. */
static unsigned number_of(unsigned name)
{
#define NUMBERED(n)                                                     \
    {                                                                   \
        X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
    }
    static const u16 parts[REGISTER_COUNT][5] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        NUMBERED(8),
        NUMBERED(9),
        NUMBERED(10),
        NUMBERED(11),
        NUMBERED(12),
        NUMBERED(13),
        NUMBERED(14),
        NUMBERED(15)};
#undef NUMBERED
    for (unsigned number = 0; name && number < REGISTER_COUNT; number++)
        for (size_t i = 0; i < COUNT_OF(parts[number]); i++)
            if (parts[number][i] == name)
                return number;
    return REGISTER_COUNT;
}

struct register_reader *register_reader_open(void)
{
    struct register_reader *reader = mem_zalloc(1, sizeof *reader);
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &reader->handle) != CS_ERR_OK ||
        cs_option(reader->handle, CS_OPT_DETAIL, CS_OPT_ON) != CS_ERR_OK ||
        !(reader->instruction = cs_malloc(reader->handle)))
        mem_exhausted();
    return reader;
}

void register_reader_close(struct register_reader *reader)
{
    cs_free(reader->instruction, 1);
    cs_close(&reader->handle);
    free(reader);
}

/* Capstone leaves out some of what these write. */
static bool hides_writes(const cs_insn *instruction)
{
    unsigned id = instruction->id;
    return id == X86_INS_CMPXCHG || id == X86_INS_XADD || id == X86_INS_XCHG || id == X86_INS_XBEGIN ||
           id == X86_INS_XLATB || id == X86_INS_LEAVE || id == X86_INS_ENTER;
}

static bool writes(const struct register_reader *reader, unsigned wanted)
{
    const cs_insn *instruction = reader->instruction;
    const cs_x86 *x86 = &instruction->detail->x86;
    cs_regs read, written;
    u8 read_count, written_count;
    if (cs_regs_access(reader->handle, instruction, read, &read_count, written, &written_count) != CS_ERR_OK)
        return true;
    bool is_written = hides_writes(instruction) && (wanted == REGISTER_AX || wanted == REGISTER_BP);
    for (u8 i = 0; i < written_count; i++)
        is_written |= number_of(written[i]) == wanted;
    for (u8 i = 0; hides_writes(instruction) && i < x86->op_count; i++)
        is_written |= x86->operands[i].type == X86_OP_REG && number_of(x86->operands[i].reg) == wanted;
    return is_written;
}

struct register_source register_source_of(struct register_reader *reader, const u8 *bytes, size_t length,
                                          unsigned bits, unsigned wanted)
{
    const struct register_source unknown = {SOURCE_UNKNOWN, 0};
    const cs_insn *instruction = reader->instruction;
    u64 address = 0;
    cs_option(reader->handle, CS_OPT_MODE, bits == 64 ? CS_MODE_64 : CS_MODE_32);
    if (bits < 32 || !cs_disasm_iter(reader->handle, &bytes, &length, &address, reader->instruction) ||
        length)
        return unknown;
    if (!writes(reader, wanted))
        return (struct register_source){SOURCE_REGISTER, wanted};

    const cs_x86_op *to = instruction->detail->x86.operands, *from = to + 1;
    unsigned id = instruction->id;
    if (instruction->detail->x86.op_count != 2 || to->type != X86_OP_REG || to->size < sizeof(u32))
        return unknown;
    if (id == X86_INS_XOR && from->type == X86_OP_REG && from->reg == to->reg)
        return (struct register_source){SOURCE_CONSTANT, 0};
    if (id != X86_INS_MOV && id != X86_INS_MOVABS && id != X86_INS_MOVSXD)
        return unknown;
    if (from->type == X86_OP_IMM)
        return (struct register_source){SOURCE_CONSTANT, (u32)from->imm};
    return from->type == X86_OP_REG && number_of(from->reg) < REGISTER_COUNT
               ? (struct register_source){SOURCE_REGISTER, number_of(from->reg)}
               : unknown;
}
