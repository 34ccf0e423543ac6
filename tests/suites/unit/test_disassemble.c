#include "x86/disassemble.h"

#include "support/toolchain.h"

#define BYTES(text) (const u8 *)(text), sizeof(text) - 1

static int open_disassembler(void **state)
{
    *state = disassembler_open();
    return 0;
}

static int close_disassembler(void **state)
{
    disassembler_close(*state);
    return 0;
}

static void gives_text_in_each_width(void **state)
{
    assert_string_equal(disassemble(*state, BYTES("\x48\x89\xe5"), 64, 0), "movq %rsp, %rbp");
    assert_string_equal(disassemble(*state, BYTES("\x55"), 32, 0), "pushl %ebp");
    assert_string_equal(disassemble(*state, BYTES("\x55"), 16, 0), "pushw %bp");
    assert_string_equal(disassemble(*state, BYTES("\x74\x10"), 64, 0x401000), "je 0x401012");
    assert_string_equal(disassemble(*state, BYTES("\x0f\x05"), 64, 0), "syscall");
}

static void falls_back_to_bytes(void **state)
{
    assert_string_equal(disassemble(*state, BYTES("\x06"), 64, 0), ".byte 0x06");
    assert_string_equal(disassemble(*state, BYTES("\x90\x90"), 64, 0), ".byte 0x90, 0x90");
    assert_string_equal(disassemble(*state, BYTES("\xf3\x0f\x01\xca"), 64, 0),
                        ".byte 0xf3, 0x0f, 0x01, 0xca");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_text_in_each_width),
        cmocka_unit_test(falls_back_to_bytes),
    };
    return cmocka_run_group_tests(tests, open_disassembler, close_disassembler);
}
