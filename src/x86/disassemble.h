/*
 * The text of an instruction, from Capstone, in AT&T syntax as perf and objdump show it. It is only for
 * people to read: lengths and classes come from instruction.h, so an instruction that Capstone does not know
 * costs no trace.
 */
#pragma once

#include "base/types.h"

/* Not thread-safe: each thread needs its own. */
struct disassembler;

struct disassembler *disassembler_open(void);
void disassembler_close(struct disassembler *disassembler);

/*
 * `length` is what x86_decode() gave. Where Capstone does not know the instruction, or takes it for another,
 * the text is like ".byte 0xc5, 0xfb, 0x93, 0xc0". The text is valid until the next call.
 */
const char *disassemble(struct disassembler *disassembler, const u8 *bytes, size_t length, unsigned bits,
                        u64 address);
