/* Instruction lengths and text. Input: the mode (u8), then code. */
#include "harness.h"

#include "x86/disassemble.h"
#include "x86/instruction.h"

void fuzz(struct cursor input)
{
    static struct disassembler *disassembler;
    if (!disassembler)
        disassembler = disassembler_open();
    unsigned bits = 16U << cursor_u8(&input) % 3;
    for (size_t at = input.at; at < input.size;) {
        const u8 *bytes = input.start + at;
        struct x86_instruction whole, exact;
        if (!x86_decode(bytes, input.size - at, bits, &whole)) {
            at++;
            continue;
        }
        REQUIRE(whole.length && whole.length <= min_u64(input.size - at, X86_LONGEST_INSTRUCTION));
        /* What follows an instruction makes no difference, and none of its bytes can be spared. */
        REQUIRE(x86_decode(bytes, whole.length, bits, &exact));
        REQUIRE(exact.length == whole.length && exact.class == whole.class);
        REQUIRE(!x86_decode(bytes, whole.length - 1U, bits, &exact));
        REQUIRE(*disassemble(disassembler, bytes, whole.length, bits, at));
        at += whole.length;
    }
}
