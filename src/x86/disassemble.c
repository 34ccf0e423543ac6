#include "x86/disassemble.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

#include <capstone.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/*
 * Most instructions of a program occur many times, and Capstone takes half a microsecond for each, so texts
 * are cached by the instruction's bytes. An entry is 64 bytes; what does not fit in one is not cached.
 */
enum { CACHE_SIZE = 8192, CACHED_TEXT_SIZE = 48 };

struct known_text {
    struct text_key {
        u8 bytes[14];
        u8 length, bits;
    } key;
    char text[CACHED_TEXT_SIZE];
};

struct disassembler {
    struct known_text cache[CACHE_SIZE];
    csh handle;
    cs_insn *instruction;
    unsigned bits;
    char text[sizeof(cs_insn)]; /* a cs_insn holds the mnemonic and operands, so both fit */
};

static void check(cs_err code)
{
    if (code == CS_ERR_MEM)
        mem_exhausted();
    if (code != CS_ERR_OK)
        fatal("Capstone: %s", cs_strerror(code));
}

struct disassembler *disassembler_open(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct disassembler *disassembler = mem_zalloc(1, sizeof *disassembler);
    /*
     * Capstone fills some shared tables on first use, without a lock of its own. Disassembling one
     * instruction here, any at all, makes it do so under ours.
     */
    pthread_mutex_lock(&lock);
    check(cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler->handle));
    check(cs_option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT));
    disassembler->bits = 64;
    disassembler->instruction = cs_malloc(disassembler->handle);
    if (!disassembler->instruction)
        mem_exhausted();
    disassemble(disassembler, (const u8[]){0x04, 0x01}, 2, 64, 0);
    pthread_mutex_unlock(&lock);
    return disassembler;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    cs_free(disassembler->instruction, 1);
    cs_close(&disassembler->handle);
    free(disassembler);
}

/* Capstone reads ERETU and ERETS as CLAC with a prefix. */
static bool is_misread(const cs_insn *instruction)
{
    return instruction->id == X86_INS_CLAC && instruction->size > 3;
}

static const char *as_bytes(struct disassembler *disassembler, const u8 *bytes, size_t length)
{
    char *next = stpcpy(disassembler->text, ".byte");
    for (size_t i = 0; i < min_u64(length, sizeof disassembler->instruction->bytes); i++)
        next += snprintf(next, sizeof ", 0xff", "%s 0x%02x", i ? "," : "", bytes[i]);
    return disassembler->text;
}

static const char *ask_capstone(struct disassembler *disassembler, const u8 *bytes, size_t length,
                                unsigned bits, u64 address)
{
    if (bits != disassembler->bits) {
        cs_mode mode = bits == 64 ? CS_MODE_64 : bits == 32 ? CS_MODE_32 : CS_MODE_16;
        check(cs_option(disassembler->handle, CS_OPT_MODE, mode));
        disassembler->bits = bits;
    }
    cs_insn *instruction = disassembler->instruction;
    const u8 *next = bytes;
    size_t left = length;
    if (!cs_disasm_iter(disassembler->handle, &next, &left, &address, instruction) || left ||
        is_misread(instruction))
        return as_bytes(disassembler, bytes, length);
    char *end = stpcpy(disassembler->text, instruction->mnemonic);
    if (instruction->op_str[0])
        stpcpy(stpcpy(end, " "), instruction->op_str);
    return disassembler->text;
}

/*
 * For a JMP, CALL or Jcc with a displacement and no prefixes, in 64-bit code, the size of its opcode; else 0.
 * These are common and their bytes rarely repeat, so only the mnemonic is cached, under the opcode, and
 * with_target() adds the rest.
 */
static size_t branch_opcode_size(const u8 *bytes, size_t length, unsigned bits)
{
    if (bits != 64)
        return 0;
    if (length == 6)
        return bytes[0] == 0x0f && bytes[1] >> 4 == 8 ? 2 : 0;
    return (length == 2 && (bytes[0] >> 4 == 7 || bytes[0] == 0xeb)) ||
           (length == 5 && (bytes[0] | 1) == 0xe9);
}

static const char *with_target(struct disassembler *disassembler, const char *mnemonic, u64 target)
{
    char *end = stpcpy(stpcpy(disassembler->text, mnemonic), " 0x");
    for (int shift = (63 - __builtin_clzll(target | 1)) & ~3; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[target >> shift & 15];
    *end = '\0';
    return disassembler->text;
}

/*
 * Whether the last instruction was a direct branch of a rarer form. Its operand is its target, a bare number,
 * so the same bytes have another text at another address.
 */
static bool depends_on_address(const struct disassembler *disassembler)
{
    const char *operands = disassembler->instruction->op_str;
    return operands[0] >= '0' && operands[0] <= '9' && !strpbrk(operands, "(,");
}

const char *disassemble(struct disassembler *disassembler, const u8 *bytes, size_t length, unsigned bits,
                        u64 address)
{
    struct text_key key = {.length = (u8)length, .bits = (u8)bits};
    size_t opcode_size = branch_opcode_size(bytes, length, bits);
    if (length > sizeof key.bytes)
        return ask_capstone(disassembler, bytes, length, bits, address);
    memcpy(key.bytes, bytes, opcode_size ? opcode_size : length);
    struct known_text *known = &disassembler->cache[hash_bytes(&key, sizeof key) % CACHE_SIZE];
    if (!known->text[0] || memcmp(&known->key, &key, sizeof key) != 0) {
        const char *text = ask_capstone(disassembler, bytes, length, bits, address);
        const char *lasting = opcode_size ? disassembler->instruction->mnemonic : text;
        if (strlen(lasting) >= CACHED_TEXT_SIZE || (!opcode_size && depends_on_address(disassembler)))
            return text;
        known->key = key;
        stpcpy(known->text, lasting);
    }
    if (!opcode_size)
        return known->text;
    i64 displacement = length == 2 ? (int8_t)bytes[1] : (i32)load_u32(bytes + opcode_size);
    return with_target(disassembler, known->text, address + length + (u64)displacement);
}
